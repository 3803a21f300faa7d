"""Images that contain text, and a way to add them to a dataset without running the images stage."""

import hashlib
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image, ImageDraw, ImageFont

from kvqa_build.storage.schemas import IMAGES
from tests.support.results import read_rows


def write_images_table(dataset, paths_with_anchor_ids):
    """Copy the files into the dataset and write `images.parquet`. Each `image_id` is the stem of the file name."""
    image_directory = dataset.path / "images"
    image_directory.mkdir(exist_ok=True)
    rows = []
    for source_path, anchor_id in paths_with_anchor_ids:
        stored_path = Path(shutil.copy(source_path, image_directory))
        with Image.open(stored_path) as image:
            width, height = image.size
        values = {
            "image_id": stored_path.stem,
            "anchor_id": anchor_id,
            "path": f"images/{stored_path.name}",
            "sha256": hashlib.sha256(stored_path.read_bytes()).hexdigest(),
            "width": width,
            "height": height,
        }
        rows.append(dict.fromkeys(IMAGES.columns) | values)
    pq.write_table(pa.Table.from_pylist(rows), dataset.path / IMAGES.path)


def draw_poster(*lines, size=(300, 450), colour="white"):
    """Return an image with centred black text. Each line is (text, font size, top), in pixels."""
    image = Image.new("RGB", size, colour)
    for text, font_size, top in lines:
        font = ImageFont.load_default(font_size)
        ImageDraw.Draw(image).text((size[0] // 2, top), text, fill="black", font=font, anchor="mt")
    return image


def save_image(path, image):
    image.save(path)
    return path


def read_top_links(dataset):
    """Map the id of each linked image to the label of its best anchor."""
    labels = {row["entity_id"]: row["label"] for row in read_rows(dataset, "entities")}
    return {row["image_id"]: labels[row["anchor_id"]] for row in read_rows(dataset, "links") if row["rank"] == 1}
