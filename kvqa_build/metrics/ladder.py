"""The ladder that `baseline` computes, stored for the audit report and the dataset card.

The field names of these classes, and the keys of `LEVEL_TITLES` and `ERROR_CATEGORIES`, are stored in the file.
"""

from dataclasses import dataclass

import msgspec

from kvqa_build.errors import InputError
from kvqa_build.metrics.intervals import Accuracy
from kvqa_build.progress import Progress
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.manifest import Fingerprint
from kvqa_build.storage.schemas import TABLES

LEVEL_TITLES = {"wording": "Wording only", "picture": "Image only", "ocr_kb": "OCR + KB", "oracle": "Oracle"}
ERROR_CATEGORIES = {
    "linking": "the image was linked to the wrong anchor, or to none",
    "fact_recall": "the anchor was correct, but no supporting fact was retrieved",
    "candidates": "no correct answer was among the candidates",
    "reasoning": "a wrong candidate was chosen",
}
_LADDER_FILE = "baselines/ladder.json"


@dataclass(frozen=True)
class BaselineLevel:
    """The result of the best model among those that receive the same inputs."""

    name: str  # a key of `LEVEL_TITLES`
    model: str
    accuracy: float
    interval: tuple[float, float]
    count: int
    by_kind: dict[str, Accuracy]
    by_relation: dict[str, Accuracy]
    lost: dict[str, float]  # the fraction of the questions in each of `ERROR_CATEGORIES`


@dataclass(frozen=True)
class Ladder:
    passed: bool  # whether `failures` is empty
    verdict: str  # passed, failed or inconclusive
    failures: list[str]
    notes: list[str]
    ladder: list[BaselineLevel]


class _StoredLadder(msgspec.Struct):
    table_hashes: dict[str, str] = msgspec.field(name="tables")
    ladder: Ladder


def save_ladder(directory: DatasetDirectory, ladder: Ladder) -> None:
    content = msgspec.json.encode(_StoredLadder(_hash_tables(directory), ladder))
    directory.get_staging_path(_LADDER_FILE).write_bytes(msgspec.json.format(content))


def load_ladder(directory: DatasetDirectory) -> Ladder | None:
    """Return None if no ladder is stored, or if the tables have changed since it was computed."""
    if not (path := directory.resolve_path(_LADDER_FILE)).exists():
        return None
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_StoredLadder)
    except msgspec.DecodeError as error:
        raise InputError(path, f"is corrupt ({error}); run `kvqa-build baseline` to recreate it") from None
    return stored.ladder if stored.table_hashes == _hash_tables(directory) else None


def _hash_tables(directory: DatasetDirectory) -> dict[str, str]:
    paths = {name: directory.resolve_path(table.path) for name, table in TABLES.items()}
    return {name: Fingerprint.from_path(path, None, Progress()).sha256 for name, path in paths.items() if path.exists()}
