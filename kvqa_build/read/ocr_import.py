"""Match the words in a user's OCR files to the dataset's images, convert their boxes to pixels, and validate them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import InputError
from kvqa_build.ocr.words import Word, WordBox, arrange_in_reading_order
from kvqa_build.read.ocr_files import parse_ocr_file

_MAX_FRACTIONAL_COORDINATE = 1.5  # above 1, because a box may extend beyond the image
# If more of a file's words than this are outside their image, the OCR ran on images of another size.
_MAX_OUT_OF_BOUNDS_FRACTION = 0.01
# For an image of unknown size. Fractional coordinates need a size only to decide which words are adjacent.
_DEFAULT_SIDE_PIXELS = 1000

_BOX_COLUMNS = {name: "VARCHAR" if name == "text" else "DOUBLE" for name in WordBox._fields}


def import_words(
    workspace: Workspace, paths: Sequence[Path], column_renames: Mapping[str, str]
) -> Iterator[tuple[str, list[Word]]]:
    """Return each `image_id` with its words. The reading order comes from the boxes, and not from the files."""
    db = workspace.db
    db.create_empty_table(
        "imported_words", {"image_id": "VARCHAR", "width": "INTEGER", "height": "INTEGER", **_BOX_COLUMNS}
    )
    for path in paths:
        _load_file_words(workspace, path, column_renames)
        _match_image_names(db)
        _convert_to_pixels(db)
        _validate_words(db, path)
        _insert_valid_words(workspace)
    if not db.fetch_scalar("SELECT count(*) FROM imported_words"):
        _raise_on_first_word(
            db,
            paths[-1],
            query="FROM file_words ANTI JOIN image_name_matches USING (image_name)",
            cause="is not in the dataset, and no word was imported; use the image_id or path from images.parquet",
        )
    rows = db.iterate_rows("FROM imported_words ORDER BY image_id")
    return (
        (image_id, arrange_in_reading_order(([WordBox(*row[3:])] for row in image_rows), width, height))
        for (image_id, width, height), image_rows in groupby(rows, key=lambda row: row[:3])
    )


def _load_file_words(workspace: Workspace, path: Path, column_renames: Mapping[str, str]) -> None:
    """Create table `file_words(word_index, location, image_name, <box>)` from one file."""
    parsed_words = parse_ocr_file(path, column_renames, workspace.notes)
    rows = (
        (word_index, location, image_name, *box)
        for word_index, (location, image_name, box) in enumerate(parsed_words)
        if box.text
    )
    workspace.db.load_records(
        "file_words", rows, word_index="INTEGER", location="VARCHAR", image_name="VARCHAR", **_BOX_COLUMNS
    )
    if not workspace.db.fetch_scalar("SELECT count(*) FROM file_words"):
        raise InputError(path, "has no words")


def _match_image_names(db: Database) -> None:
    """Create table `image_name_matches(image_name, image_id)`.

    An unknown path is matched by its file name, unless another unknown path in the file has the same file name.
    """
    db.create_table_as(
        "image_name_matches",
        """WITH dataset_names AS (
               SELECT DISTINCT image_id,
                      unnest([image_id, sha256, url, file_path, parse_filename(file_path),
                              parse_filename(file_path, true)]) AS image_name
               FROM (SELECT *, unnest([path, source_ref]) AS file_path FROM images)),
           source_names AS (SELECT DISTINCT image_name FROM file_words),
           unknown_paths AS (
               SELECT image_name, parse_filename(image_name) AS file_name
               FROM source_names ANTI JOIN dataset_names USING (image_name)
               QUALIFY count(*) OVER (PARTITION BY file_name) = 1)
           SELECT image_name, image_id FROM source_names JOIN dataset_names USING (image_name)
           UNION SELECT unknown_paths.image_name, image_id
                 FROM unknown_paths JOIN dataset_names ON dataset_names.image_name = file_name""",
    )


def _convert_to_pixels(db: Database) -> None:
    """Create table `matched_words` of the words of known images, in pixels, and its subset `out_of_bounds_words`."""
    # The alias "\0" keeps the name of each column that COLUMNS selects.
    db.create_table_as(
        "matched_words",
        r"""WITH file_units AS (
                SELECT median(greatest("right", bottom)) <= $max_fractional_coordinate AS is_fractional,
                       if(max(confidence) > 1, 100, 1) AS confidence_scale
                FROM file_words),
            image_sizes AS (
                SELECT image_id, coalesce(COLUMNS(['width', 'height']), if(is_fractional, $default_side, NULL)) AS "\0"
                FROM images, file_units)
            SELECT word_index, location, image_name, image_id, width, height, text,
                   coalesce(confidence / confidence_scale, 1) AS confidence,
                   COLUMNS(['left', 'right']) * if(is_fractional, width, 1) AS "\0",
                   COLUMNS(['top', 'bottom', 'size']) * if(is_fractional, height, 1) AS "\0"
            FROM file_words JOIN image_name_matches USING (image_name) JOIN image_sizes USING (image_id), file_units""",
        max_fractional_coordinate=_MAX_FRACTIONAL_COORDINATE,
        default_side=_DEFAULT_SIDE_PIXELS,
    )
    db.create_table_as(
        "out_of_bounds_words", 'FROM matched_words WHERE "left" > width OR top > height OR "right" < 0 OR bottom < 0'
    )


def _validate_words(db: Database, path: Path) -> None:
    queries_by_cause = {
        "matches several images; use the image_id from images.parquet": (
            """FROM file_words SEMI JOIN (
                   SELECT image_name FROM image_name_matches JOIN images USING (image_id)
                   GROUP BY image_name HAVING count(DISTINCT coalesce(sha256, image_id)) > 1) USING (image_name)"""
        ),
        "also has words in an earlier file": "FROM matched_words SEMI JOIN imported_words USING (image_id)",
        "has a box with a negative width or height": 'FROM matched_words WHERE "right" < "left" OR bottom < top',
        "has a box outside the image; use pixels of the attached file, or fractions of its width and height": (
            f"""FROM out_of_bounds_words
                QUALIFY count(*) OVER () > {_MAX_OUT_OF_BOUNDS_FRACTION} * (SELECT count(*) FROM matched_words)"""
        ),
        "has a confidence outside the range of 0 to 1, or 0 to 100": (
            "FROM matched_words WHERE confidence NOT BETWEEN 0 AND 1"
        ),
    }
    for cause, query in queries_by_cause.items():
        _raise_on_first_word(db, path, query=query, cause=cause)


def _insert_valid_words(workspace: Workspace) -> None:
    """Add the valid words of the current file to `imported_words`, and reject the others."""
    workspace.reject_rows_in_bulk(
        """SELECT 'word of a picture that is not in the dataset', image_name, text
           FROM file_words ANTI JOIN image_name_matches USING (image_name)
           UNION ALL SELECT 'word is outside its picture', image_name, text FROM out_of_bounds_words
           UNION ALL SELECT 'word is placed in pixels, and its picture has no known size', image_name, text
                     FROM matched_words WHERE width + height IS NULL"""
    )
    workspace.db.execute(
        """INSERT INTO imported_words BY NAME SELECT * EXCLUDE (word_index, location, image_name)
           FROM matched_words ANTI JOIN out_of_bounds_words USING (word_index) WHERE width + height IS NOT NULL"""
    )


def _raise_on_first_word(db: Database, path: Path, *, query: str, cause: str) -> None:
    """If `query` selects any words, raise an `InputError` with the location and image name of the first."""
    if rows := db.fetch_all(f"SELECT location, image_name FROM ({query}) ORDER BY word_index LIMIT 1"):
        location, image_name = rows[0]
        raise InputError(path, f"image {image_name[:80]!r} {cause}", location)
