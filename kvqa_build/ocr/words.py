"""The words that OCR finds in an image. They are the only information about the image that the linker receives."""

from collections.abc import Iterable
from typing import NamedTuple

_DECIMAL_PLACES = 5
_MIN_VERTICAL_OVERLAP = 0.6  # between neighbours on a line, as a fraction of the line height


class Word(NamedTuple):
    """A word whose coordinates are fractions of the oriented image's width and height, from its top left corner.

    The OCR cache stores the fields in this order, and their names are the columns of `reading/words.parquet`.
    """

    text: str
    line: int  # The words of a line are consecutive, and have the same number.
    left: float
    top: float
    right: float
    bottom: float
    size: float  # the height of the text line, whatever its rotation, as a fraction of the image's height
    confidence: float = 1.0


class WordBox(NamedTuple):
    """A word whose coordinates are pixels, before it is assigned to a line. Boxes sort from left to right."""

    left: float
    top: float
    right: float
    bottom: float
    size: float
    text: str
    confidence: float


def arrange_in_reading_order(phrases: Iterable[list[WordBox]], image_width: int, image_height: int) -> list[Word]:
    """Join horizontally adjacent phrases into lines, and return their words from the top line down."""
    lines: list[list[WordBox]] = []
    for phrase in sorted(phrases):
        if line := next((line for line in lines if _are_adjacent(line[-1], phrase[0])), None):
            line += phrase
        else:
            lines.append(list(phrase))
    lines.sort(key=lambda line: line[0].top + line[-1].bottom)
    return [
        Word(
            text=box.text,
            line=line_index,
            left=_clamp_fraction(box.left / image_width),
            top=_clamp_fraction(box.top / image_height),
            right=_clamp_fraction(box.right / image_width),
            bottom=_clamp_fraction(box.bottom / image_height),
            size=_clamp_fraction(box.size / image_height),
            confidence=_clamp_fraction(box.confidence),
        )
        for line_index, line in enumerate(lines)
        for box in line
    ]


def _clamp_fraction(value: float) -> float:
    return round(min(max(value, 0.0), 1.0), _DECIMAL_PLACES)


def _are_adjacent(left_box: WordBox, right_box: WordBox) -> bool:
    line_height = max(left_box.size, right_box.size)
    vertical_overlap = min(left_box.bottom, right_box.bottom) - max(left_box.top, right_box.top)
    gap = right_box.left - left_box.right
    return vertical_overlap >= _MIN_VERTICAL_OVERLAP * line_height and -line_height / 2 <= gap <= line_height
