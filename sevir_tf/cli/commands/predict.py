from sevir_tf.settings.base import Location
from sevir_tf.settings.prediction import PredictSettings


class Options(PredictSettings):
    output: Location
    """FILE.nc for CF NetCDF, FILE.tif for GeoTIFF, FILE.png for a few frames, or FILE.gif for an animation. Each of
    several events gets a file of its own, such as FILE_S834603.nc, and so does each step of --follow, such as
    FILE_20240509T0830Z.nc."""


def run(options: Options) -> None:
    from sevir_tf.workflows.follow import follow
    from sevir_tf.workflows.period import predict_period
    from sevir_tf.workflows.predict import predict_each

    options.warn_of_unused()
    if options.follow:
        for path in follow(options):
            print(path, flush=True)
    elif options.goes:
        predict_period(options)
        print(options.output)
    else:
        for prediction, saved in predict_each(options):
            lines = (f"  {line}" for line in prediction.describe())
            print(f"{prediction.title}: {saved}", *lines, sep="\n", flush=True)
