from sevir_tf.settings.base import Location
from sevir_tf.settings.prediction import PredictSettings


class Options(PredictSettings):
    output: Location
    """FILE.nc for CF NetCDF, FILE.png for a few frames, or FILE.gif for an animation. With several events, each
    gets a file of its own, such as FILE_S834603.nc."""


def run(options: Options) -> None:
    from sevir_tf.workflows.predict import predict_each

    for prediction, path in predict_each(options):
        print(f"{prediction.title}: {path}", *(f"  {line}" for line in prediction.describe()), sep="\n", flush=True)
