"""The verification of image files, and the form in which they are stored."""

import hashlib
import struct
import zlib

import pytest
from PIL import ExifTags, Image, ImageChops, ImageOps, ImageStat

from kvqa_build.images.verify import MAX_IMAGE_BYTES
from tests.support.images import (
    encode_image,
    make_film_id,
    make_jpeg,
    make_test_image,
    read_attached_anchor_ids,
    read_image_rejects,
    write_files,
)
from tests.support.results import read_rows


def test_images_are_stored_oriented_and_with_the_suffix_of_their_format(dataset, attach_files, poster_directory):
    files = {}
    for number, image_format in enumerate(["JPEG"] * 7 + ["PNG", "WEBP", "TIFF", "AVIF"], 1):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = min(number + 1, 8)
        files[f"{number}.jpg"] = encode_image(make_test_image(number), image_format, exif=exif)
    attach_files(files | {"12.jpg": encode_image(make_test_image(12), "GIF")})
    assert len(read_attached_anchor_ids(dataset)) == 12
    for row in read_rows(dataset, "images"):
        stored_path = dataset.path / row["path"]
        film_number = int(row["anchor_id"].removeprefix("imdb:tt"))
        with Image.open(stored_path) as stored, Image.open(poster_directory / f"{film_number}.jpg") as original:
            assert Image.registered_extensions()[stored_path.suffix] == stored.format
            assert stored.getexif().get(ExifTags.Base.Orientation, 1) == 1
            expected = ImageOps.exif_transpose(original).convert("RGB")
            assert stored.size == expected.size == (row["width"], row["height"])
            assert max(ImageStat.Stat(ImageChops.difference(stored.convert("RGB"), expected)).mean) < 4
        assert hashlib.sha256(stored_path.read_bytes()).hexdigest() == row["sha256"]


def test_corrupt_and_blank_images_are_rejected_and_unusual_modes_accepted(dataset, attach_files):
    jpeg = make_jpeg(1)
    truncated_jpeg = jpeg[: len(jpeg) // 2]
    uniform_luminance = Image.new("RGB", (90, 90), (255, 0, 0))
    uniform_luminance.paste((0, 130, 0), (20, 20, 60, 50))
    alpha_only = Image.new("RGBA", (120, 180))
    alpha_only.putalpha(make_test_image(3).convert("L"))
    sixteen_bit = make_test_image(4).convert("I").point(lambda value: value * 257).convert("I;16")
    attach_files(
        {
            "1_1.jpg": truncated_jpeg,
            "1_2.jpg": truncated_jpeg.ljust(2 * len(jpeg), b"\0"),
            "1_3.jpg": b"",
            "1_4.jpg": encode_image(Image.new("RGB", (200, 300), "grey")),
            "1_5.png": encode_image(make_test_image(1), "PNG")[:900],
            "2.png": encode_image(uniform_luminance, "PNG"),
            "3.png": encode_image(alpha_only, "PNG"),
            "4.png": encode_image(sixteen_bit, "PNG"),
            "5.jpg": encode_image(make_test_image(5).convert("CMYK"), progressive=True),
        }
    )
    assert read_attached_anchor_ids(dataset) == [make_film_id(number) for number in (2, 3, 4, 5)]
    assert read_image_rejects(dataset) == {
        **dict.fromkeys(("1_1.jpg", "1_2.jpg", "1_5.png"), "picture is cut short or damaged"),
        "1_3.jpg": "file is not a picture",
        "1_4.jpg": "placeholder: the picture is blank",
    }


@pytest.mark.parametrize("side_pixels", [8001, 60_000])
def test_oversized_image_is_rejected_without_decoding(dataset, attach_files, poster_directory, side_pixels):
    """Only the header claims the large size, so decoding the file would give a different reject reason."""
    png = encode_image(make_test_image(1), "PNG")
    header_chunk = b"IHDR" + struct.pack(">II", side_pixels, side_pixels) + png[24:29]
    oversized_png = png[:12] + header_chunk + struct.pack(">I", zlib.crc32(header_chunk)) + png[33:]
    write_files(poster_directory, {"1.jpg": make_jpeg(1)})
    with (poster_directory / "3.jpg").open("wb") as file:
        file.truncate(MAX_IMAGE_BYTES + 1)
    attach_files({"2.png": oversized_png})
    assert read_image_rejects(dataset) == {
        "2.png": "picture has more than 64,000,000 pixels",
        "3.jpg": "file has more than 50,000,000 bytes",
    }
