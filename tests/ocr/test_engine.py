"""The OCR engine on synthetic images."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from kvqa_build.ocr.engine import read_words
from kvqa_build.ocr.passes import OCR_PASSES
from tests.support.image_datasets import draw_poster


@pytest.mark.parametrize("ocr_pass", OCR_PASSES)
def test_words_are_in_reading_order_with_their_boxes(ocr_pass):
    words = read_words(draw_poster(("Nora Quill", 20, 30), ("NIGHT TRAIN", 40, 200)), ocr_pass)
    assert [(word.text, word.line) for word in words] == [("Nora", 0), ("Quill", 0), ("NIGHT", 1), ("TRAIN", 1)]
    night, train = words[2:]
    assert night.left < 0.15 < 0.45 < night.right <= train.left + 0.02 < 0.6 < 0.85 < train.right
    assert night.top < 215 / 450 < night.bottom < 0.6
    assert night.size > words[0].size


@pytest.mark.parametrize(("left", "top"), [(3100, 2200), (1250, 1480)], ids=["inside a tile", "across four tiles"])
def test_small_text_in_a_large_photo_is_recognized(left, top):
    noise = np.random.default_rng(0).normal(128, 20, (300, 400)).astype(np.uint8)
    photo = Image.fromarray(noise).resize((4000, 3000)).convert("RGB")
    ImageDraw.Draw(photo).text((left, top), "Harbour Bakery", "white", ImageFont.load_default(28))
    words = read_words(photo)
    assert [word.text for word in words] == ["Harbour", "Bakery"]
    assert (words[0].left, words[0].top) == pytest.approx((left / 4000, top / 3000), abs=0.01)


@pytest.mark.parametrize("degrees", [90, 270])
def test_vertical_text_is_recognized_in_both_directions(degrees):
    image = draw_poster(("Winter Garden", 36, 200)).rotate(degrees, expand=True)
    assert [word.text for word in read_words(image)] == ["Winter", "Garden"]


@pytest.mark.parametrize("size", [(1, 1), (300, 450), (40_000, 2), (3, 5000)])
def test_blank_image_of_any_shape_has_no_words(size):
    assert read_words(Image.new("RGB", size, "white")) == []
