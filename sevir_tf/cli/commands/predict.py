from sevir_tf.settings.base import Location
from sevir_tf.settings.prediction import PredictSettings


class Options(PredictSettings):
    output: Location
    """FILE.nc for CF NetCDF, FILE.png for a few frames, or FILE.gif for an animation."""


def run(options: Options) -> None:
    from sevir_tf.workflows.predict import predict

    prediction = predict(**dict(options))
    print(f"{prediction.title}: {options.output}", *(f"  {line}" for line in prediction.describe()), sep="\n")
