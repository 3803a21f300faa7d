"""Synthetic posters, covers and shop signs for the demo, each showing the name of an anchor."""

import colorsys
import csv
import io
import textwrap
from random import Random
from typing import TYPE_CHECKING

from kvqa_build.domain.schema import Domain
from kvqa_build.engine.workspace import Workspace

if TYPE_CHECKING:
    from PIL.ImageDraw import ImageDraw

SAMPLE_IMAGE_TABLE = "sample-pictures/pictures.csv"
_CREDIT = "Synthetic: drawn by kvqa-build demo"
_IMAGE_SIZES = {"poster": (400, 600), "cover": (400, 600), "sign": (600, 400)}
_FILLER_TEXTS = {
    "poster": ("COMING SOON", "ONLY IN CINEMAS", "THIS SUMMER"),
    "cover": ("New edition", "Complete and unabridged", "With an afterword"),
    "sign": ("OPEN", "WELCOME", "ENTRANCE"),
}
_Box = tuple[int, int, int, int]
_Colour = tuple[int, ...]


def write_sample_images(workspace: Workspace, domain: Domain) -> None:
    """Write an image for each anchor, and list them in `SAMPLE_IMAGE_TABLE`. Do nothing if that table exists."""
    table_path = workspace.directory.root / SAMPLE_IMAGE_TABLE
    if table_path.exists():
        return
    table_path.parent.mkdir(exist_ok=True)
    # Pillow's default font has no accented letters.
    anchors = workspace.db.fetch_all(
        """SELECT entity_id, compute_id_hash(entity_id) || '.jpg', strip_accents(short_name), strip_accents(caption)
           FROM entities LEFT JOIN (
               SELECT subject_id AS entity_id, string_agg(value, ', ' ORDER BY relation, value) AS caption FROM facts
               WHERE current AND list_contains($captions::VARCHAR[], relation) GROUP BY subject_id) USING (entity_id)
           WHERE is_anchor ORDER BY entity_id""",
        captions=list(domain.demo_pictures.captions),
    )
    rows = [("image", "anchor_id", "licence", "credit")]
    for anchor_id, file_name, name, caption in workspace.progress.track_items("Drawing images", anchors):
        content = draw_image(domain.demo_pictures.look, name, caption, Random(anchor_id))
        (table_path.parent / file_name).write_bytes(content)
        rows.append((file_name, anchor_id, "CC0-1.0", _CREDIT))
    with table_path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def draw_image(style: str, name: str, caption: str | None, rng: Random) -> bytes:
    """Return a JPEG in which `name` is the largest text."""
    from PIL import Image, ImageDraw

    width, height = _IMAGE_SIZES[style]
    hue = rng.random()
    is_dark = rng.random() < 0.6
    image = Image.new("RGB", (width, height), _create_colour(hue, rng.uniform(0.25, 0.75)))
    canvas = ImageDraw.Draw(image)
    for _ in range(12):  # Background shapes also keep two images from being near-duplicates.
        x, y, radius = rng.randrange(width), rng.randrange(height), rng.randint(30, 130)
        draw_shape = canvas.rectangle if style == "sign" else rng.choice((canvas.ellipse, canvas.rectangle))
        colour = _create_colour(hue + rng.uniform(0, 0.3), rng.random())
        draw_shape((x - radius, y - radius, x + radius, y + radius), colour)
    dark_colour, light_colour = _create_colour(hue + 0.5, 0.12), _create_colour(hue + 0.5, 0.92)
    box_colour, text_colour = (dark_colour, light_colour) if is_dark else (light_colour, dark_colour)

    def draw_text_box(text: str | None, box: _Box, max_font_size: int) -> None:
        if text:
            canvas.rounded_rectangle(box, 0 if style == "poster" else 10, box_colour)
            _draw_centred_text(canvas, text, box, max_font_size, text_colour)

    margin = 0 if style == "poster" else rng.randint(15, 40)
    top = {"poster": rng.randint(90, 300), "cover": rng.randint(50, 200), "sign": rng.randint(20, 90)}[style]
    bottom = top + (130 if style == "sign" else 190)
    draw_text_box(name.upper() if rng.random() < 0.4 else name, (margin, top, width - margin, bottom), 72)
    draw_text_box(caption, (40, bottom + 12, width - 40, bottom + 60), 20)
    draw_text_box(rng.choice(_FILLER_TEXTS[style]), (width // 4, height - 44, width * 3 // 4, height - 12), 15)
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=88)
    return stream.getvalue()


def _draw_centred_text(canvas: "ImageDraw", text: str, box: _Box, max_font_size: int, colour: _Colour) -> None:
    """Use the largest font size at which the wrapped text fits in `box`."""
    left, top, right, bottom = box
    for font_size in range(max_font_size, 8, -3):
        characters_per_line = int((right - left) / font_size / 0.6)
        wrapped_text = "\n".join(textwrap.wrap(text, characters_per_line, break_long_words=False))
        _, _, text_width, text_height = canvas.multiline_textbbox((0, 0), wrapped_text, font_size=font_size)
        if text_width <= right - left - 24 and text_height <= bottom - top - 8:
            break
    centre = (left + right) / 2, (top + bottom) / 2
    canvas.multiline_text(centre, wrapped_text, colour, anchor="mm", align="center", font_size=font_size)


def _create_colour(hue: float, lightness: float) -> _Colour:
    return tuple(round(255 * channel) for channel in colorsys.hls_to_rgb(hue % 1, lightness, 0.55))
