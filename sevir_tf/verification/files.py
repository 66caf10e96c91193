"""The set of files that `evaluate` writes: FILE.csv, and those named after it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sevir_tf.errors import UserError
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.system import outputs

SCORES, EVENTS, LEFT_OUT, PAGE = ".csv", "_events.csv", "_left_out.csv", ".html"
INTERVALS, TYPE_INTERVALS = "_intervals.csv", "_type_intervals.csv"
LEADS, LEAD_INTERVALS = "_leads.csv", "_lead_intervals.csv"
DISTANCES, DISTANCE_INTERVALS = "_distances.csv", "_distance_intervals.csv"

_OPENINGS = {
    SCORES: b"system,mse,",
    EVENTS: b"id,system,",
    INTERVALS: b"system,baseline,score,",
    TYPE_INTERVALS: b"system,baseline,event_type,",
    LEADS: b"system,minutes,",
    LEAD_INTERVALS: b"system,baseline,minutes,",
    DISTANCES: b"system,from_km,",
    DISTANCE_INTERVALS: b"system,baseline,from_km,",
    LEFT_OUT: b"id,reason,",
}
PARTS = (*_OPENINGS, PAGE)
"""The endings of the files' names."""


@dataclass(frozen=True)
class ScoreFiles:
    scores: Path
    """FILE.csv. It is written last and removed first, so that it stands for a whole set of tables."""

    def path(self, part: str) -> Path:
        return self.scores if part == SCORES else self.scores.with_name(self.scores.stem + part)

    def named_for(self, evaluation: str) -> ScoreFiles:
        """Return the files beside these that have the id of an evaluation in their names."""
        return ScoreFiles(self.scores.with_stem(f"{self.scores.stem}_{evaluation}"))

    def has(self, part: str) -> bool:
        """Say whether the file exists and was written by `evaluate`."""
        if not self.path(part).is_file():
            return False
        with self.path(part).open("rb") as file:
            start = file.read(4096)
        if part == PAGE:
            return b"<title>Verification of " in start
        return start.startswith(_OPENINGS[part]) and b",protocol,split,data" in start

    def check(self, parts: Collection[str], inputs: Sequence[Path] = ()) -> None:
        """Refuse to write these parts where they cannot be written, or would replace a file of the user's."""
        if self.scores.suffix.lower() != ".csv":
            raise UserError(f"--output {self.scores} is not a .csv file. Give a name such as scores.csv.")
        for part in parts:
            path = self.path(part)
            outputs.check_file(path, inputs=inputs)
            if path.exists() and path.stat().st_size and not self.has(part):
                raise UserError(
                    f"--output {self.scores} would replace {path}, which evaluate did not write. Choose another name."
                )

    def read(self) -> dict[str, bytes]:
        """Return the content of each part that is there."""
        return {part: self.path(part).read_bytes() for part in PARTS if self.has(part)}

    def replace(self, contents: Mapping[str, bytes]) -> None:
        """Put a new set in place of the old. No old file is touched until every new one is drafted."""
        self.check(contents)
        with ExitStack() as drafts:  # The drafts go into place in reverse order, and so FILE.csv last.
            for part in sorted(contents, key=PARTS.index):
                drafts.enter_context(outputs.staged(self.path(part))).write_bytes(contents[part])
            for part in filter(self.has, PARTS):
                self.path(part).resolve().unlink()


@contextmanager
def explaining_a_full_disk(folder: Path) -> Iterator[None]:
    """Turn a failure to write into a UserError with its remedy."""
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot write the scores into {folder}: {error.strerror}. Earlier scores stand. Make room and repeat the "
            "command; a model's evaluation resumes where it stopped."
        ) from error


def scores_file(folder: Path, subset: str, protocol: str) -> Path:
    """Return the documented name of a run's scores."""
    return folder / f"{subset}_{protocol}.csv"


def requested_files(settings: EvaluateSettings) -> ScoreFiles | None:
    """Return the files that the settings name or imply. A function that is given no output has none."""
    if settings.output:
        return ScoreFiles(settings.output)
    if settings.model is None:
        return None
    data = settings.test_data.stem if settings.test_data else settings.subset
    hole = [] if settings.has_default_hole else [f"{settings.hole}_{settings.hole_km}km_{settings.hole_minutes}min"]
    method = "_".join([settings.protocol, *hole, *(f"{name}_{value}" for name, value in settings.adaptation.items())])
    if settings.model.is_dir():
        return ScoreFiles(scores_file(settings.model, data, method))
    return ScoreFiles(scores_file(Path.cwd(), f"{settings.model.stem}_{data}", method))
