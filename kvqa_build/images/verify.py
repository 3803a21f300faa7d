"""Verify the content of an image file, apply its EXIF orientation, and compute its hashes."""

import hashlib
import io
from functools import cache
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from kvqa_build.inputs.pictures import CORRUPT_IMAGE_REASON, InvalidImageError, flatten_image, open_image_file

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from PIL.Image import Image

MAX_IMAGE_BYTES = 50_000_000
TOO_LARGE_REASON = f"file has more than {MAX_IMAGE_BYTES:,} bytes"
MIN_SIDE_PIXELS = 16

_MIN_CONTRAST = 8  # on a scale of 0 to 255
_THUMBNAIL_SIDE_PIXELS = 64
_DCT_FREQUENCY_COUNT = 16  # per axis
_DCT_SCALE = 4096
_EXIF_ORIENTATION_TAG = 0x0112
_ROTATED_OR_MIRRORED_ORIENTATIONS = range(2, 9)
_JPEG_END_MARKER = b"\xff\xd9"
_JPEG_QUALITY = 95

FileSuffix = Literal["jpg", "png", "gif", "webp", "avif", "tif", "bmp"]
_SUFFIXES_BY_FORMAT: dict[str | None, FileSuffix] = {
    "JPEG": "jpg",
    "MPO": "jpg",
    "PNG": "png",
    "GIF": "gif",
    "WEBP": "webp",
    "AVIF": "avif",
    "TIFF": "tif",
    "BMP": "bmp",
}


class ImageMetadata(Struct, frozen=True, array_like=True, gc=False, tag="Picture"):
    """A verified image. The journal stores the tag and the fields in order, so neither may change."""

    original_sha256: str  # of the source file; the other fields describe the stored file
    sha256: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
    suffix: FileSuffix
    size_bytes: int
    width: int
    height: int
    phash: str


def verify_image(content: bytes, sha256: str) -> tuple[ImageMetadata, bytes]:
    """Return the metadata and the bytes to store, or raise `InvalidImageError`.

    The bytes are `content`, unless its EXIF orientation rotates or mirrors the image.
    """
    stream = io.BytesIO(content)
    with open_image_file(stream) as file:
        suffix = _SUFFIXES_BY_FORMAT[file.format]
        width, height = file.size
        if min(width, height) < MIN_SIDE_PIXELS:
            raise InvalidImageError(f"placeholder: less than {MIN_SIDE_PIXELS} pixels wide or high")
        # A truncated JPEG decodes without an error if a download has padded it with zeros.
        if suffix == "jpg" and content.rfind(_JPEG_END_MARKER) < stream.tell():
            raise InvalidImageError(CORRUPT_IMAGE_REASON)
        if file.getexif().get(_EXIF_ORIENTATION_TAG) in _ROTATED_OR_MIRRORED_ORIENTATIONS:
            oriented_content = _apply_exif_orientation(file, "JPEG" if suffix == "jpg" else "PNG")
            metadata, _ = verify_image(oriented_content, sha256)
            return replace(metadata, sha256=hashlib.sha256(oriented_content).hexdigest()), oriented_content
        # In draft mode, a JPEG is still decoded completely, but only at the resolution that the hash needs.
        mode_and_box = file.draft("L", (_THUMBNAIL_SIDE_PIXELS, _THUMBNAIL_SIDE_PIXELS))
        thumbnail = _create_thumbnail(flatten_image(file, "L"), box=mode_and_box[1] if mode_and_box else None)
    if _is_uniform(thumbnail) and _is_uniform_in_every_channel(content):
        raise InvalidImageError("placeholder: the picture is blank")
    metadata = ImageMetadata(
        original_sha256=sha256,
        sha256=sha256,
        suffix=suffix,
        size_bytes=len(content),
        width=width,
        height=height,
        phash=_compute_perceptual_hash(thumbnail),
    )
    return metadata, content


def _apply_exif_orientation(image: "Image", output_format: str) -> bytes:
    from PIL import ImageOps

    oriented = ImageOps.exif_transpose(image)
    if oriented.mode not in ("1", "L", "LA", "P", "RGB", "RGBA"):
        oriented = flatten_image(oriented, "RGB")
        oriented.info.clear()  # The colour profile applies only to the original mode.
    oriented.info = {key: value for key, value in oriented.info.items() if key in ("icc_profile", "transparency")}
    stream = io.BytesIO()
    oriented.save(stream, output_format, quality=_JPEG_QUALITY, icc_profile=oriented.info.get("icc_profile"))
    return stream.getvalue()


def _create_thumbnail(image: "Image", box: tuple[float, float, float, float] | None = None) -> "Image":
    from PIL.Image import Resampling

    return image.resize((_THUMBNAIL_SIDE_PIXELS, _THUMBNAIL_SIDE_PIXELS), Resampling.BILINEAR, box)


def _is_uniform(channel: "Image") -> bool:
    darkest, lightest = channel.getextrema()
    return bool(lightest - darkest < _MIN_CONTRAST)  # type: ignore[operator]


def _is_uniform_in_every_channel(content: bytes) -> bool:
    """Greyscale alone is not conclusive: red text on green can have the same luminance as its background."""
    with open_image_file(io.BytesIO(content)) as file:
        return all(map(_is_uniform, _create_thumbnail(flatten_image(file, "RGB")).split()))


def _compute_perceptual_hash(thumbnail: "Image") -> str:
    """Return a 256-bit pHash. Each bit says whether one of the lowest DCT coefficients is above their median."""
    import numpy as np

    pixels = np.frombuffer(thumbnail.tobytes(), np.uint8).reshape(_THUMBNAIL_SIDE_PIXELS, _THUMBNAIL_SIDE_PIXELS)
    dct_matrix = _build_dct_matrix()
    coefficients = (dct_matrix @ pixels @ dct_matrix.T).ravel()
    lower_median = np.sort(coefficients)[coefficients.size // 2 - 1]
    return np.packbits(coefficients > lower_median).tobytes().hex()


@cache
def _build_dct_matrix() -> "NDArray[np.float64]":
    """The entries are integers, so every sum is exact and the hash is the same on every platform."""
    import numpy as np

    pixel_centres = np.arange(_THUMBNAIL_SIDE_PIXELS) + 0.5
    angles = np.outer(np.arange(_DCT_FREQUENCY_COUNT), pixel_centres) * np.pi / _THUMBNAIL_SIDE_PIXELS
    return np.asarray(_DCT_SCALE * np.cos(angles)).round()
