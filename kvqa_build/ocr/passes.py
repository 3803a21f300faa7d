"""The settings of each OCR pass over an image. One pass often finds text that another misses."""

from typing import NamedTuple


class OcrPass(NamedTuple):
    # Horizontal and vertical scale factors for text detection. Each pair adds the lines that earlier pairs missed.
    scales: tuple[tuple[float, float], ...]
    detection_threshold: float  # the minimum probability that a pixel is text

    def format_cache_key(self) -> str:
        """Return this pass's part of the OCR cache key. Changing the text invalidates every existing cache."""
        return f"Look(zooms={self.scales}, faintest={self.detection_threshold})"


OCR_PASSES = (
    OcrPass(scales=((1, 1),), detection_threshold=0.3),
    OcrPass(scales=((1.5, 1.5), (0.35, 0.6)), detection_threshold=0.25),  # enlarged, then reduced for the largest text
)
