"""Detect and recognize text with RapidOCR's two networks.

The networks are called directly, with no more pixels than they need, because the `RapidOCR` class enlarges every image
to 736 pixels and pads every line to the longest in its batch. Large text that is read with low confidence is retried.
"""

import os
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from itertools import pairwise, product
from math import ceil, sqrt
from statistics import fmean
from threading import Lock
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image
from rapidocr.ch_ppocr_det.utils import DBPostProcess

from kvqa_build.ocr.geometry import Pixels, Quad, compute_coverage, crop_quad, measure_quad, resize_pixels, slice_quad
from kvqa_build.ocr.passes import OCR_PASSES, OcrPass
from kvqa_build.ocr.words import Word, WordBox, arrange_in_reading_order

OCR_CACHE_VERSION = 1  # Increment this with any change in this package that changes the words.
MIN_DECODED_SIDE_PIXELS = 2000  # A JPEG may be decoded at a lower resolution, down to a short side of this many pixels.

# Detection. The detector's input has a mean side of `_DETECTION_BASE_SIDE_PIXELS` plus a fraction of the image's own,
# so that small text in a large photo remains detectable.
_MAX_SIDE_PIXELS = 4096
_DETECTION_BASE_SIDE_PIXELS = 260
_DETECTION_SIDE_FRACTION = 1 / 3
_STRIDE_PIXELS = 32  # The sides of the detector's input must be multiples of this.
_TILE_SIDE_PIXELS = 800
_MAX_COVERAGE_OF_NEW_LINE = 0.55  # A line that confident lines cover by more than this is not recognized again.

# Recognition
_LINE_HEIGHT_PIXELS = 48
_CONDENSED_WIDTH_SCALE = 0.7  # The cost grows with the width, and most text is still legible at this scale.
_MIN_VERTICAL_ASPECT_RATIO = 1.5
_MIN_LARGE_TEXT_FRACTION = 0.05  # of the image's mean side. Large text may be a name, so it gets more attempts.
_MIN_LARGE_TEXT_PIXELS = 16  # Smaller text is too blurred for another attempt to help.
_STACKED_LINE_STRIPS = ((0.05, 0.55), (0.45, 0.95))  # the top and bottom of each, as fractions of the height
_MIN_CONFIDENCE = 0.5
_HIGH_CONFIDENCE = 0.9
_CTC_BLANK = 0

# Two recognized lines are the same text if they exceed both of these.
_MIN_DUPLICATE_HEIGHT_RATIO = 0.4
_MIN_DUPLICATE_COVERAGE = 0.6

_engine_lock = Lock()


class _RecognizedLine(NamedTuple):
    text: str
    character_offsets: list[float]  # as fractions of the line's length
    character_confidences: list[float]
    quad: Quad

    @property
    def confidence(self) -> float:
        return fmean(self.character_confidences or [0])


def read_words(image: Image, ocr_pass: OcrPass = OCR_PASSES[0]) -> list[Word]:
    """Return the words in an RGB image. A call uses one core, and releases the GIL for nearly all of its time."""
    with _engine_lock:
        engine = _get_engine()
    return engine.read_words(image, ocr_pass)


@cache
def _get_engine() -> "_OcrEngine":
    return _OcrEngine()


class _OcrEngine:
    def __init__(self) -> None:
        cv2.setNumThreads(0)  # OpenCV's threads would only compete with those of the caller.
        self._detector = _load_network("det")
        self._recognizer = _load_network("rec")
        characters = self._recognizer.get_modelmeta().custom_metadata_map["character"].splitlines()
        self._alphabet = ["", *characters, " "]

    def read_words(self, image: Image, ocr_pass: OcrPass) -> list[Word]:
        pixels = cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR)
        if (scale := _MAX_SIDE_PIXELS / max(image.size)) < 1:
            pixels = resize_pixels(pixels, image.width * scale, image.height * scale)
        height, width = pixels.shape[:2]
        min_large_text_pixels = max(_MIN_LARGE_TEXT_FRACTION * sqrt(width * height), _MIN_LARGE_TEXT_PIXELS)
        lines: list[_RecognizedLine] = []
        for x_scale, y_scale in ocr_pass.scales:
            confident_quads = [line.quad for line in lines if line.confidence >= _HIGH_CONFIDENCE]
            for quad in self._detect_lines(pixels, x_scale, y_scale, ocr_pass.detection_threshold):
                coverage = sum(compute_coverage(quad, confident_quad) for confident_quad in confident_quads)
                if coverage < _MAX_COVERAGE_OF_NEW_LINE:
                    is_large = min(measure_quad(quad)) >= min_large_text_pixels
                    lines += self._recognize_with_retries(pixels, quad, is_large=is_large)
        return arrange_in_reading_order(map(_split_into_words, _select_best_lines(lines)), width, height)

    def _detect_lines(self, pixels: Pixels, x_scale: float, y_scale: float, threshold: float) -> list[Quad]:
        height, width = pixels.shape[:2]
        base_scale = min(
            _DETECTION_BASE_SIDE_PIXELS / sqrt(width * height) + _DETECTION_SIDE_FRACTION,
            _MAX_SIDE_PIXELS / max(width, height),
        )
        input_width, input_height = (
            max(round(side * base_scale / _STRIDE_PIXELS), 1) * _STRIDE_PIXELS
            for side in (width * x_scale, height * y_scale)
        )
        input_pixels = resize_pixels(pixels, input_width, input_height)
        text_probabilities = np.zeros((1, 1, input_height, input_width), np.float32)
        for rows, columns in _split_into_tiles(input_height, input_width):
            tile_probabilities = text_probabilities[..., rows, columns]
            network_output = _run_network(self._detector, input_pixels[rows, columns])
            np.maximum(tile_probabilities, network_output, out=tile_probabilities)
        extract_quads = DBPostProcess(threshold, box_thresh=threshold * 1.5, unclip_ratio=1.6, use_dilation=True)
        quads, _scores = extract_quads(text_probabilities, (height, width))
        return list(quads)

    def _recognize_with_retries(self, pixels: Pixels, quad: Quad, *, is_large: bool) -> list[_RecognizedLine]:
        """Return the first attempt that has a high confidence, or else all attempts."""
        length, height = measure_quad(quad)
        is_vertical = height >= _MIN_VERTICAL_ASPECT_RATIO * length
        if is_vertical:
            attempts = [
                (np.roll(quad, -1, axis=0), _CONDENSED_WIDTH_SCALE),  # text that runs downwards
                (np.roll(quad, 1, axis=0), _CONDENSED_WIDTH_SCALE),  # text that runs upwards
                (quad, 1),  # a single unrotated character
            ]
        elif is_large:
            attempts = [(quad, _CONDENSED_WIDTH_SCALE), (quad, 1)]
        else:
            attempts = [(quad, _CONDENSED_WIDTH_SCALE)]
        lines = []
        for rotated_quad, width_scale in attempts:
            line = self._recognize_line(pixels, rotated_quad, width_scale)
            if line.confidence >= _HIGH_CONFIDENCE:
                return [line]
            lines.append(line)
        if is_large and not is_vertical:  # The detector often merges the two lines of a stacked title.
            lines += [
                self._recognize_line(pixels, slice_quad(quad, top, bottom), _CONDENSED_WIDTH_SCALE)
                for top, bottom in _STACKED_LINE_STRIPS
            ]
        return lines

    def _recognize_line(self, pixels: Pixels, quad: Quad, width_scale: float) -> _RecognizedLine:
        line_pixels = crop_quad(pixels, quad)
        height, length = line_pixels.shape[:2]
        input_width = max(_LINE_HEIGHT_PIXELS * length / height * width_scale, _STRIDE_PIXELS)
        probabilities = _run_network(self._recognizer, resize_pixels(line_pixels, input_width, _LINE_HEIGHT_PIXELS))[0]
        # Greedy CTC decoding: take the best label at each step, and skip blanks and repeated labels.
        labels = probabilities.argmax(axis=1)
        steps = np.flatnonzero((labels != _CTC_BLANK) & (np.diff(labels, prepend=_CTC_BLANK) != 0))
        return _RecognizedLine(
            text="".join(self._alphabet[label] for label in labels[steps]),
            character_offsets=((steps + 0.5) / len(labels)).tolist(),
            character_confidences=probabilities[steps, labels[steps]].tolist(),
            quad=quad,
        )


def _load_network(task: str) -> Any:
    """Return an inference session for `task`, which is `det` or `rec`. The weights are in RapidOCR's wheel."""
    # onnxruntime sends telemetry to Microsoft unless this variable is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # errors only
    options.enable_mem_pattern = False  # Few inputs have the same shape.
    weights_path = files("rapidocr") / "models" / f"PP-OCRv6_{task}_small.onnx"
    return onnxruntime.InferenceSession(str(weights_path), options, providers=["CPUExecutionProvider"])


def _run_network(network: Any, pixels: Pixels) -> NDArray[np.float32]:
    """Run `network` on a batch of one image, with channels first and values from -1 to 1."""
    batch = np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32) / 127.5 - 1
    output: NDArray[np.float32] = network.run(None, {"x": batch})[0]
    return output


def _split_into_tiles(height: int, width: int) -> Iterable[tuple[slice, slice]]:
    """Return the rows and columns of overlapping tiles, because the detector misses sparse text in a large input."""

    def split_axis(side: int) -> list[slice]:
        tile_count = ceil(side / _TILE_SIDE_PIXELS) if height * width > _TILE_SIDE_PIXELS**2 else 1
        stride_count = side // _STRIDE_PIXELS
        edges = [stride_count * index // tile_count * _STRIDE_PIXELS for index in range(tile_count + 1)]
        return [slice(start, end + _STRIDE_PIXELS) for start, end in pairwise(edges)]

    return product(split_axis(height), split_axis(width))


def _select_best_lines(lines: list[_RecognizedLine]) -> list[_RecognizedLine]:
    """Drop illegible lines. Among duplicates, keep the line with the best product of length and cubed confidence."""
    selected_lines: list[_RecognizedLine] = []
    for line in sorted(lines, key=lambda line: -len(line.text) * line.confidence**3):
        is_legible = line.confidence >= _MIN_CONFIDENCE and line.text.strip()
        if is_legible and not any(_are_duplicates(line.quad, selected.quad) for selected in selected_lines):
            selected_lines.append(line)
    return selected_lines


def _are_duplicates(left: Quad, right: Quad) -> bool:
    smaller_height, larger_height = sorted((min(measure_quad(left)), min(measure_quad(right))))
    return (
        smaller_height > _MIN_DUPLICATE_HEIGHT_RATIO * larger_height
        and max(compute_coverage(left, right), compute_coverage(right, left)) > _MIN_DUPLICATE_COVERAGE
    )


def _split_into_words(line: _RecognizedLine) -> list[WordBox]:
    """Each word's box extends from the character before it to the character after it, or to the end of the line."""
    start_edge, end_edge = line.quad[[0, 3]], line.quad[[1, 2]]
    _, line_height = measure_quad(line.quad)
    offsets = [0.0, *line.character_offsets, 1.0]
    boxes = []
    for match in re.finditer(r"\S+", line.text):
        start, end = match.span()
        corners = np.vstack([start_edge + (end_edge - start_edge) * offsets[index] for index in (start, end + 1)])
        left, top = corners.min(axis=0).tolist()
        right, bottom = corners.max(axis=0).tolist()
        confidence = fmean(line.character_confidences[start:end])
        boxes.append(WordBox(left, top, right, bottom, size=line_height, text=match[0], confidence=confidence))
    return boxes
