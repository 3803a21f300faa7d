"""Serve images with their OCR words, and save the verdicts on images in which the anchor's name is illegible."""

import io
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kvqa_build.annotations.image_verdicts import (
    IMAGE_VERDICT_LOG,
    ImageVerdict,
    find_illegible_images,
    read_image_verdicts,
)
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import KvqaError
from kvqa_build.inputs.pictures import open_picture
from kvqa_build.web.pagination import PAGE_SIZE, ResultPage

# The formats that browsers can display. Any other format is converted to JPEG.
_MEDIA_TYPES_BY_SUFFIX = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".webp": "image/webp",
}
_MAX_CONVERTED_SIDE_PIXELS = 1600
_JPEG_QUALITY = 90

ImageDetails = dict[str, Any]  # a row of the table `displayed_images`


class ImageBrowser:
    def __init__(self, workspace: Workspace) -> None:
        self._db = db = workspace.db
        self._root = workspace.directory.root
        # An image without a hash has no file. Its path is an unverified value from an imported record.
        self._paths: dict[str, str] = dict(db.fetch_all("SELECT image_id, path FROM images WHERE sha256 NOTNULL"))
        db.create_table_as(
            "displayed_images",
            """WITH image_words AS (
                   SELECT image_id,
                          list({'position': position, 'text': text, 'box': ["left", top, "right", bottom]}) AS words
                   FROM words GROUP BY image_id)
               SELECT image_id, width, height, licence, credit, sha256 NOTNULL AS has_file, coalesce(words, []) AS words
               FROM (SELECT DISTINCT ON (image_id) * FROM images) LEFT JOIN image_words USING (image_id)""",
        )
        db.execute("CREATE INDEX displayed_images_by_id ON displayed_images (image_id)")
        find_illegible_images(db, output_table="illegible_image_ids")
        self._anchor_labels_by_illegible_id: dict[str, str] = dict(
            db.fetch_all(
                """SELECT image_id, label FROM images SEMI JOIN illegible_image_ids USING (image_id)
                   JOIN entities ON entity_id = anchor_id ORDER BY label, image_id"""
            )
        )
        self.has_ocr_results = bool(db.fetch_scalar("SELECT count(*) FROM legibility"))

    def read_details(self, image_ids: Iterable[str | None]) -> dict[str, ImageDetails]:
        details_by_id = dict(
            self._db.fetch_all(
                "SELECT image_id, displayed_images FROM displayed_images WHERE image_id IN $image_ids",
                image_ids=list(set(filter(None, image_ids))),
            )
        )
        for details in details_by_id.values():
            details["words"].sort(key=lambda word: word["position"])
        return details_by_id

    def open_image_file(self, image_id: str) -> tuple[Path | io.BytesIO, str] | None:
        """Return the image in a format that browsers display, and its media type.

        This runs no query, so the caller need not hold the view's lock.
        """
        relative_path = Path(self._paths.get(image_id) or "")
        path = self._root / relative_path
        if relative_path.is_absolute() or ".." in relative_path.parts or not path.is_file():
            return None
        if media_type := _MEDIA_TYPES_BY_SUFFIX.get(path.suffix):
            return path, media_type
        return _convert_to_jpeg(path), "image/jpeg"

    def list_illegible_images(self, page_number: int | None) -> dict[str, Any]:
        """Return one page. The default is the first page on which an image has no verdict."""
        anchor_labels = self._anchor_labels_by_illegible_id
        image_ids = list(anchor_labels)
        verdicts_by_id = read_image_verdicts(self._root)
        verdicts = [verdicts_by_id.get(image_id) for image_id in image_ids]
        first_pending_index = verdicts.index(None) if None in verdicts else 0
        page = ResultPage.from_requested_number(page_number or first_pending_index // PAGE_SIZE + 1, len(image_ids))
        page_ids = image_ids[page.offset : page.offset + PAGE_SIZE]
        details_by_id = self.read_details(page_ids)
        return {
            "page": page,
            "verdict_counts": Counter(verdict or "pending" for verdict in verdicts),
            "images": [
                details_by_id[image_id]
                | {"anchor_label": anchor_labels[image_id], "verdict": verdicts_by_id.get(image_id)}
                for image_id in page_ids
            ],
        }

    def save_verdict(self, verdict: ImageVerdict) -> None:
        if verdict.image_id not in self._anchor_labels_by_illegible_id:
            raise KvqaError(f"image {verdict.image_id} is not in the list of illegible images; reload the page")
        IMAGE_VERDICT_LOG.append_records(self._root, [verdict])


def _convert_to_jpeg(path: Path) -> io.BytesIO:
    image = open_picture(path)
    image.thumbnail((_MAX_CONVERTED_SIDE_PIXELS, _MAX_CONVERTED_SIDE_PIXELS))
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=_JPEG_QUALITY)
    stream.seek(0)
    return stream
