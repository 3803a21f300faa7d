"""Operations on pixel arrays, and on the quadrilaterals that enclose lines of text."""

from math import dist
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]  # height x width x BGR
Quad = NDArray[np.float32]  # the four corners of a text line, clockwise from the top of its first character


def resize_pixels(pixels: Pixels, width: float, height: float) -> Pixels:
    interpolation = cv2.INTER_AREA if height < len(pixels) else cv2.INTER_LINEAR
    return cv2.resize(pixels, (max(round(width), 1), max(round(height), 1)), interpolation=interpolation)


def measure_quad(quad: Quad) -> tuple[float, float]:
    """Return the length and the height of the text line."""
    return dist(quad[0], quad[1]), dist(quad[0], quad[3])


def crop_quad(pixels: Pixels, quad: Quad) -> Pixels:
    """Return the content of `quad`, warped into an axis-aligned rectangle."""
    length, height = (max(round(side), 1) for side in measure_quad(quad))
    rectangle = np.array([[0, 0], [length, 0], [length, height], [0, height]], np.float32)
    transform = cv2.getPerspectiveTransform(quad, rectangle)
    return cv2.warpPerspective(
        pixels, transform, (length, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )


def slice_quad(quad: Quad, top: float, bottom: float) -> Quad:
    """Return the horizontal strip of `quad` between the fractions `top` and `bottom` of its height."""
    top_corners = quad[[0, 1, 1, 0]]
    vertical_edges = quad[[3, 2, 2, 3]] - top_corners
    return np.asarray(top_corners + vertical_edges * np.array([[top], [top], [bottom], [bottom]]), np.float32)


def compute_coverage(quad: Quad, covering_quad: Quad) -> float:
    """Return the fraction of the area of `quad` that is inside `covering_quad`."""
    return cv2.intersectConvexConvex(quad, covering_quad)[0] / max(cv2.contourArea(quad), 1)
