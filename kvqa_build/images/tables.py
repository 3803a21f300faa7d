"""The tables that the modules of the images stage share."""

from kvqa_build.engine.tables import SharedTable

_IMAGE_COLUMNS = {
    "anchor_id": "VARCHAR",
    "source_ref": "VARCHAR",
    "original_sha256": "VARCHAR",  # of the file before its EXIF orientation was applied
    "sha256": "VARCHAR",
    "path": "VARCHAR",
    "phash": "VARCHAR",
    "url": "VARCHAR",
    "licence": "VARCHAR",
    "credit": "VARCHAR",
    "width": "BIGINT",
    "height": "BIGINT",
}

# From `attach_images`: the candidates that belong to an anchor and passed verification.
VERIFIED_IMAGES = SharedTable("verified_images", _IMAGE_COLUMNS)

# From `deduplicate_images`: the verified images that are neither placeholders nor duplicates.
DEDUPLICATED_IMAGES = SharedTable("deduplicated_images", _IMAGE_COLUMNS)
