from typing import Annotated, Literal

from pydantic import Field

from sevir_tf.settings.base import Location
from sevir_tf.settings.comparison import TableSettings
from sevir_tf.settings.evaluation import Protocol


class Options(TableSettings):
    positional = "runs"

    runs: Annotated[tuple[Location, ...], Field(min_length=1)]
    """The folders of runs that `evaluate` has scored."""
    output: Location
    """FILE.csv, with FILE.md and FILE_curves.png beside it."""
    subset: Literal["test", "validation"] = "test"
    """With --protocol, which scores to read: SUBSET_PROTOCOL.csv in each run."""
    protocol: Protocol = "few_shot"
    """As in evaluate."""


def run(options: Options) -> None:
    from sevir_tf.sweeps import summary
    from sevir_tf.sweeps.comparison import compare
    from sevir_tf.sweeps.scored import Entry, run_tables

    entries = [Entry.open(folder) for folder in options.runs]
    summary.check_output(options.output, [path for folder in options.runs for path in run_tables(folder)])
    print(summary.write(compare(entries, options.subset, options.protocol, options.systems), options.output))
