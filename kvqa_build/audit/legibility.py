"""Statistics on how often OCR finds the anchor's name in an image. They are reported, but cannot fail the audit."""

from dataclasses import dataclass

from kvqa_build.annotations.image_verdicts import find_excluded_images, find_illegible_images
from kvqa_build.engine.workspace import Workspace

_MAX_EXAMPLES = 10


@dataclass(frozen=True)
class LegibilityStatistics:
    """These cover all images, including those that exports omit."""

    pictures: int  # the number of images
    recall_raw: float  # the fraction in which the name is read exactly
    recall_corrected: float  # the fraction in which it is read within an edit distance of 0.5
    linked: float  # the fraction for which the linker ranks the correct anchor first
    unnamed: int  # the number in which the name is not legible
    to_check: int  # the number of those that have no verdict yet
    dropped: int  # the number whose verdict is `drop`
    examples: list[tuple[str, str]]  # the anchor label and path of some images that need a verdict


def compute_legibility_statistics(workspace: Workspace) -> LegibilityStatistics | None:
    """Return None if the read stage has not run."""
    db = workspace.db
    if not db.fetch_scalar("SELECT count(*) FROM legibility"):
        return None
    find_illegible_images(db, output_table="illegible_images")
    find_excluded_images(workspace, output_table="excluded_images")
    ((image_count, recall_raw, recall_corrected, linked_fraction),) = db.fetch_all(
        """SELECT count(*), avg(found_raw::INTEGER), avg(found_corrected::INTEGER), count(rank) / count(*)
           FROM legibility LEFT JOIN (FROM links WHERE rank = 1) USING (image_id, anchor_id)"""
    )
    examples = db.fetch_all(
        """SELECT label, path FROM excluded_images JOIN images USING (image_id) JOIN entities ON entity_id = anchor_id
           WHERE verdict IS NULL ORDER BY image_id LIMIT $max_examples""",
        max_examples=_MAX_EXAMPLES,
    )
    return LegibilityStatistics(
        pictures=image_count,
        recall_raw=recall_raw,
        recall_corrected=recall_corrected,
        linked=linked_fraction,
        unnamed=db.fetch_scalar("SELECT count(*) FROM illegible_images"),
        to_check=db.fetch_scalar("SELECT count(*) FROM excluded_images WHERE verdict IS NULL"),
        dropped=db.fetch_scalar("SELECT count(verdict) FROM excluded_images"),
        examples=examples,
    )
