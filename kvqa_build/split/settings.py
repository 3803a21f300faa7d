"""The settings of the assign and split stages, as the manifest records them."""

import math

from msgspec import Struct

from kvqa_build.errors import KvqaError

_SUM_TOLERANCE = 0.011  # accepts rounded ratios such as 33,33,33


class AssignSettings(Struct, frozen=True):
    ratios: tuple[float, ...] = (80.0, 10.0, 10.0)
    seed: int = 0

    def __post_init__(self) -> None:
        has_valid_sum = any(math.isclose(sum(self.ratios), total, rel_tol=_SUM_TOLERANCE) for total in (1, 100))
        if len(self.ratios) != 3 or min(self.ratios) < 0 or not has_valid_sum:
            formatted_ratios = ",".join(f"{ratio:g}" for ratio in self.ratios)
            raise KvqaError(
                "ratios must be three non-negative numbers (train, validation and test) that add up to 100 or 1, "
                f"got {formatted_ratios}"
            )

    @property
    def fractions(self) -> list[float]:
        """`ratios`, scaled to add up to 1."""
        return [round(ratio / sum(self.ratios), 9) for ratio in self.ratios]


class SplitSettings(Struct, frozen=True):
    """The split stage has no settings of its own."""
