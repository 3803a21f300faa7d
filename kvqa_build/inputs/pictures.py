"""Decode an image by its content, whatever its file extension says. The module's name is part of the public API."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

from kvqa_build.errors import KvqaError

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

MAX_PIXEL_COUNT = 64_000_000
CORRUPT_IMAGE_REASON = "picture is cut short or damaged"
# Only some of Pillow's formats are allowed, because decoding EPS, for example, runs an external program.
_ALLOWED_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "TIFF", "BMP")


class InvalidImageError(KvqaError):
    """A file is not a usable image. The message is a stored reject reason."""


def open_picture(path: Path, side: int | None = None) -> "Image":
    """Decode the image to RGB on a white background, and apply its EXIF orientation.

    With `side`, a JPEG may be decoded at a reduced size, but its width and height stay at least `side` pixels.
    """
    from PIL import ImageOps

    with warnings.catch_warnings(action="ignore"), open_image_file(path) as file:
        if side:
            file.draft("RGB", (side, side))
        return flatten_image(ImageOps.exif_transpose(file), "RGB")


@contextmanager
def open_image_file(source: Path | IO[bytes]) -> Iterator["ImageFile"]:
    """Read only the header. A decoding error, also one inside the block, is raised as `InvalidImageError`."""
    from PIL import Image, UnidentifiedImageError

    try:
        with Image.open(source, formats=_ALLOWED_FORMATS) as file:
            if file.width * file.height > MAX_PIXEL_COUNT:
                raise Image.DecompressionBombError
            yield file
    except Image.DecompressionBombError:
        raise InvalidImageError(f"picture has more than {MAX_PIXEL_COUNT:,} pixels") from None
    except UnidentifiedImageError:
        raise InvalidImageError("file is not a picture") from None
    except (InvalidImageError, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders report corrupt data with many exception types.
        if getattr(error, "errno", None):  # an I/O error, not corrupt content
            raise
        raise InvalidImageError(CORRUPT_IMAGE_REASON) from None


def flatten_image(image: "Image", mode: str) -> "Image":
    """Convert `image` to `mode`, with white behind transparent pixels. The result may be `image` itself."""
    from PIL import Image

    if image.mode.startswith("I;16"):  # `convert` would clip 16-bit values to white.
        image = image.convert("I").point(lambda value: value / 257)
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)
