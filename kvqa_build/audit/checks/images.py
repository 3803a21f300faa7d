"""The `pictures` check: the image files must be unchanged, and each question's image must belong to its anchor."""

from kvqa_build.audit.results import (
    RESTORE_FILES_ADVICE,
    CheckResult,
    DefectQuery,
    build_check_result,
    collect_findings,
)
from kvqa_build.engine.workspace import Workspace
from kvqa_build.storage.image_files import find_changed_images

_CHANGED_FILES = DefectQuery(
    what="image files that are missing or changed",
    advice="Run `kvqa-build build`, which restores the files from their original sources.",
    query="SELECT path || ': ' || reason FROM changed_images",
)
_MISMATCHED_IMAGES = DefectQuery(
    what="questions about an image that does not belong to their anchor",
    advice=RESTORE_FILES_ADVICE,
    query="SELECT display_text FROM question_details ANTI JOIN images USING (image_id, anchor_id)",
)


def check_image_files(workspace: Workspace) -> CheckResult:
    db = workspace.db
    files = db.fetch_all("SELECT DISTINCT path, sha256 FROM images WHERE path IS NOT NULL AND sha256 IS NOT NULL")
    changed_files = find_changed_images(workspace.directory, files, workspace.threads)
    db.load_records("changed_images", changed_files, path="VARCHAR", reason="VARCHAR")
    return build_check_result(
        collect_findings(db, _CHANGED_FILES, _MISMATCHED_IMAGES),
        checked_count=len(files),
        meaning="of the images differ from what was attached",
    )
