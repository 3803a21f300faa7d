"""Run OCR and entity linking on one image from outside the dataset."""

from typing import TYPE_CHECKING

from kvqa_build.linking.linker import Linker
from kvqa_build.linking.multipass import KeyedWords, ReadResult, read_until_confident
from kvqa_build.ocr.passes import OcrPass

if TYPE_CHECKING:
    from PIL.Image import Image


def read_picture(linker: Linker, picture: "Image") -> ReadResult:
    """Return the `words` and `links` of an RGB image, with the same OCR passes as the read stage."""
    from kvqa_build.ocr.engine import read_words

    def run_ocr_pass(ocr_pass: OcrPass, keys: list[str]) -> KeyedWords:
        return [(key, read_words(picture, ocr_pass)) for key in keys]

    [(_, result)] = read_until_confident(linker, ["image"], run_ocr_pass)
    return result
