"""Decide which images a release includes as files, and which only as a URL and a hash."""

import hashlib
from pathlib import Path

from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import InputError, KvqaError
from kvqa_build.export.licences import IMAGE_LICENCE_KEY, is_free_licence
from kvqa_build.export.release import Release
from kvqa_build.export.tables import EXPORTED_IMAGES, IMAGE_DETAILS
from kvqa_build.storage.directory import DatasetDirectory

EXPORTED_IMAGES_DIRECTORY = "images"


def create_image_tables(workspace: Workspace, release: Release) -> None:
    """Create `IMAGE_DETAILS` and `EXPORTED_IMAGES`."""
    db = workspace.db
    default_licence = release.terms.default_image_licence
    licence_rows = db.fetch_all(
        "SELECT DISTINCT coalesce(licence, $default_licence::TEXT) FROM images", default_licence=default_licence
    )
    # A stored URL may be a local path or contain a password, and neither may be exported. The URL of a wiki's file page
    # is converted to the URL of the image itself.
    db.create_table_as(
        IMAGE_DETAILS,
        r"""SELECT if(is_withheld, obfuscate_image_id(image_id), image_id) AS image_id, is_withheld, anchor_id,
                   sha256, width, height, credit, coalesce(images.licence, $default_licence::TEXT) AS licence,
                   coalesce(list_contains($free_licences::TEXT[], coalesce(images.licence, $default_licence::TEXT)),
                            false) AS is_redistributable,
                   if(sha256 IS NOT NULL AND (is_redistributable OR NOT $is_public), path, NULL) AS stored_path,
                   if(regexp_matches(url, '^(?i)https?://'), regexp_replace(url, '://[^/?#]*@', '://'), NULL)
                       AS page_url,
                   regexp_replace(page_url, '/wiki/File:([^?#]+)$', '/wiki/Special:FilePath/\1?width=960') AS url
            FROM images JOIN (SELECT DISTINCT image_id, is_withheld_split(split) AS is_withheld FROM selected_questions)
                USING (image_id)
            QUALIFY row_number() OVER (PARTITION BY images.image_id, is_withheld ORDER BY anchor_id) = 1""",
        default_licence=default_licence,
        free_licences=[licence for (licence,) in licence_rows if is_free_licence(licence)],
        is_public=release.is_public,
    )
    # An imported image id can be any text, such as a path. One that is not a safe file name is hashed.
    db.create_table_as(
        EXPORTED_IMAGES,
        r"""SELECT image_id, sha256, width, height, licence, stored_path,
                   if(is_withheld, NULL, COLUMNS(['anchor_id', 'url', 'credit'])),
                   $directory || '/'
                       || if(regexp_full_match(image_id, '\w[\w.-]{0,99}'), image_id, compute_id_hash(image_id))
                       || regexp_extract(stored_path, '\.\w+$') AS export_path
            FROM image_details""",
        directory=EXPORTED_IMAGES_DIRECTORY,
    )


def check_image_licences(workspace: Workspace, release: Release) -> dict[str, int]:
    """Add notes about the images without a free licence. Return the omitted count by its key in `left_out`.

    Raise if the release withholds the test answers but includes none of the test images.
    """
    ((restricted_count, unlicensed_count, no_url_count),) = workspace.db.fetch_all(
        """SELECT count(*), count(*) - count(licence), count(*) FILTER (url IS NULL AND NOT is_withheld)
           FROM image_details WHERE sha256 IS NOT NULL AND NOT is_redistributable"""
    )
    licence_advice = ""
    if unlicensed_count:
        licence_advice = (
            f" You can declare a licence for the {unlicensed_count:,} images that have none, as in "
            f"--licence {IMAGE_LICENCE_KEY}=CC-BY-4.0."
        )
    omitted_counts = {}
    if restricted_count and release.is_public:
        omitted_counts["pictures"] = restricted_count
        url_warning = f", but {no_url_count:,} have no URL, so nobody else can download them" if no_url_count else ""
        workspace.notes.append(
            f"Omitted the files of {restricted_count:,} images that have no known free licence. Their URLs and hashes "
            f"are exported{url_warning}. --private includes the files, for your own use.{licence_advice}"
        )
    elif restricted_count:
        workspace.notes.append(
            f"NOT FOR PUBLISHING: {restricted_count:,} images have no known free licence. --public omits their files."
        )
    _check_withheld_questions_answerable(workspace, licence_advice)
    return omitted_counts


def count_included_images(db: Database) -> int:
    image_count: int = db.fetch_scalar("SELECT count(export_path) FROM exported_images")
    return image_count


def count_unanswerable_questions(db: Database) -> int:
    """Count the withheld questions whose image file is not included. Nothing else identifies their anchor."""
    question_count: int = db.fetch_scalar(
        """SELECT count(*) FROM exported_questions LEFT JOIN exported_images USING (image_id)
           WHERE is_withheld_split(split) AND export_path IS NULL"""
    )
    return question_count


def read_verified_image(directory: DatasetDirectory, stored_path: str, sha256: str) -> bytes:
    path = directory.resolve_path(stored_path)
    if not path.is_file() or hashlib.sha256(content := path.read_bytes()).hexdigest() != sha256:
        raise InputError(path, "is missing or has changed since it was attached; run `kvqa-build build` to restore it")
    return content


def copy_images(workspace: Workspace, output_directory: Path) -> None:
    files = workspace.db.fetch_all(
        "SELECT export_path, stored_path, sha256 FROM exported_images WHERE export_path IS NOT NULL"
    )
    if files:
        (output_directory / EXPORTED_IMAGES_DIRECTORY).mkdir()
    for export_path, stored_path, sha256 in workspace.progress.track_items("Copying images", files):
        (output_directory / export_path).write_bytes(read_verified_image(workspace.directory, stored_path, sha256))


def _check_withheld_questions_answerable(workspace: Workspace, licence_advice: str) -> None:
    if not (unanswerable_count := count_unanswerable_questions(workspace.db)):
        return
    if unanswerable_count == workspace.db.fetch_scalar("SELECT count(*) FROM test"):
        raise KvqaError(
            f"{workspace.directory.root}: no withheld test question could be answered, because the release includes "
            f"none of their images. Attach images that have a free licence, or omit --withhold-test.{licence_advice}"
        )
    workspace.notes.append(
        f"{unanswerable_count:,} test questions cannot be answered from this release alone. It does not include their "
        "image files, and a URL or an anchor id would reveal the answer."
    )
