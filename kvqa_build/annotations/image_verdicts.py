"""Images in which the anchor's name is not legible, and the user's verdict on each: keep or drop.

Verdicts come from the checklists `pictures-to-check*` in the dataset directory, and from the web interface.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from kvqa_build.annotations.log import AnnotationLog, AnnotationRecord
from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.engine.workspace import Workspace, open_workspace
from kvqa_build.errors import InputError
from kvqa_build.inputs.csv_writer import write_numbered_csv
from kvqa_build.inputs.records import JSON_SUFFIXES
from kvqa_build.inputs.tables import read_table
from kvqa_build.inputs.workbooks import WORKBOOK_SUFFIXES
from kvqa_build.progress import Progress
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.schemas import IMAGES, LEGIBILITY, LINKS

IMAGE_CHECKLIST_STEM = "pictures-to-check"
_REQUIRED_COLUMNS = ("verdict", "image_id")
_CHECKLIST_HEADER = (*_REQUIRED_COLUMNS, "anchor", "picture", "text read")
_CHECKLIST_SUFFIXES = (".csv", ".tsv", ".parquet", *WORKBOOK_SUFFIXES, *JSON_SUFFIXES)
_MIN_CONFIDENT_SIMILARITY = 0.8  # Below this, short names match by accident, so the linker must agree.
_UNLISTED_IMAGES_QUERY = "FROM images_needing_verdict ANTI JOIN image_verdicts USING (image_id)"


class ImageVerdict(AnnotationRecord, frozen=True):
    """A verdict from the web interface. It overrides the checklists."""

    image_id: str
    verdict: Literal["keep", "drop"] | None  # None retracts the previous verdict

    @property
    def key(self) -> object:
        return self.image_id


IMAGE_VERDICT_LOG = AnnotationLog("annotations/pictures.jsonl", ImageVerdict)


def find_illegible_images(db: Database, *, output_table: TableName) -> None:
    """Create `output_table(image_id)` from `legibility` and `links`."""
    db.create_table_as(
        output_table,
        """SELECT image_id FROM legibility LEFT JOIN links USING (image_id, anchor_id)
           WHERE legibility.score < $min_similarity AND NOT (found_corrected AND rank IS NOT NULL)""",
        min_similarity=_MIN_CONFIDENT_SIMILARITY,
    )


def find_excluded_images(workspace: Workspace, *, output_table: TableName) -> None:
    """Create `output_table(image_id, verdict)` of the images that exports omit.

    `verdict` is `drop`, or NULL for an illegible image that has no verdict yet.
    """
    db = workspace.db
    _load_verdict_tables(workspace)
    db.create_table_as(
        output_table,
        """SELECT image_id, verdict FROM images LEFT JOIN image_verdicts USING (image_id)
           WHERE coalesce(verdict = 'drop', image_id IN (FROM images_needing_verdict))""",
    )
    # An unknown id is not an error, because the image may have been removed from the dataset since.
    logged_verdicts = _read_logged_verdicts(workspace.directory.root)
    rows = db.fetch_all(
        "SELECT image_id FROM image_verdicts ANTI JOIN images USING (image_id) WHERE verdict = 'drop' ORDER BY 1"
    )
    if unknown_ids := [image_id for (image_id,) in rows if image_id not in logged_verdicts]:
        workspace.notes.append(
            f"{IMAGE_CHECKLIST_STEM}* drops {len(unknown_ids):,} image ids that are not in the dataset, "
            f"such as {unknown_ids[0]}."
        )


def write_image_checklist(workspace: Workspace) -> None:
    """Write a new checklist of the illegible images that are on no checklist yet."""
    db = workspace.db
    find_excluded_images(workspace, output_table="images_excluded_from_exports")
    rows = db.fetch_all(
        f"""SELECT NULL, image_id, label, path,
                   (SELECT string_agg(text, ' ' ORDER BY position)[:200] FROM words WHERE image_id = images.image_id)
            FROM images SEMI JOIN ({_UNLISTED_IMAGES_QUERY}) USING (image_id)
            JOIN entities ON entity_id = anchor_id ORDER BY label, image_id"""
    )
    if rows:
        write_numbered_csv(workspace.directory.root, IMAGE_CHECKLIST_STEM, _CHECKLIST_HEADER, rows)
    if pending_count := db.fetch_scalar("SELECT count(*) FROM images_excluded_from_exports WHERE verdict IS NULL"):
        workspace.notes.append(
            f"{pending_count:,} images may not show their anchor's name, so exports omit them. Mark each one keep or "
            f"drop with `kvqa-build serve`, or in {IMAGE_CHECKLIST_STEM}*.csv in the dataset directory."
        )


def has_unlisted_images(directory: DatasetDirectory) -> bool:
    """Whether an illegible image is on no checklist, for example because its checklist was deleted."""
    with open_workspace(directory, (IMAGES, LINKS, LEGIBILITY), 1, Progress()) as workspace:
        _load_verdict_tables(workspace)
        return bool(workspace.db.fetch_scalar(f"SELECT count(*) {_UNLISTED_IMAGES_QUERY}"))


def read_image_verdicts(root: Path) -> dict[str, str | None]:
    """Return `keep`, `drop` or None for each image that is on a checklist or in the verdict log."""
    verdicts: dict[str, str | None] = {}
    paths = (path for path in root.glob(f"{IMAGE_CHECKLIST_STEM}*") if path.suffix.lower() in _CHECKLIST_SUFFIXES)
    for path in sorted(paths):
        for location, image_id, verdict in _read_checklist(path):
            earlier_verdict = verdicts.get(image_id)
            if verdict and earlier_verdict not in (None, verdict):
                cause = (
                    f"the verdict for {image_id} is {verdict}, but an earlier row or checklist has {earlier_verdict}"
                )
                raise InputError(path, cause, location)
            verdicts[image_id] = verdict or earlier_verdict
    return verdicts | _read_logged_verdicts(root)


def _load_verdict_tables(workspace: Workspace) -> None:
    verdicts = read_image_verdicts(workspace.directory.root)
    workspace.db.load_records("image_verdicts", verdicts.items(), image_id="VARCHAR", verdict="VARCHAR")
    find_illegible_images(workspace.db, output_table="images_needing_verdict")


def _read_logged_verdicts(root: Path) -> dict[str, str]:
    return {record.image_id: record.verdict for record in IMAGE_VERDICT_LOG.read_records(root) if record.verdict}


def _read_checklist(path: Path) -> Iterator[tuple[str, str, str]]:
    """Yield (location, image_id, verdict) for each row. The verdict may be empty."""
    table = read_table(path, _REQUIRED_COLUMNS, {})
    column_indices = table.find_column_indices(_REQUIRED_COLUMNS)
    if len(column_indices) < len(_REQUIRED_COLUMNS):
        raise InputError(path, "must have the columns `verdict` and `image_id`", "header")
    verdict_index, image_id_index = column_indices
    for location, cells in table.rows:
        verdict = cells[verdict_index].strip().lower()
        image_id = cells[image_id_index].strip()
        if verdict not in ("keep", "drop", ""):
            raise InputError(path, f"verdict must be keep, drop or empty, got {verdict!r}", location)
        if verdict and not image_id:
            raise InputError(path, f"the row has the verdict {verdict} but no image_id", location)
        yield location, image_id, verdict
