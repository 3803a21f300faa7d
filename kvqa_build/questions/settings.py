"""The settings of the questions stage, as the manifest records them."""

from msgspec import Struct

from kvqa_build.errors import KvqaError
from kvqa_build.storage.schemas import KINDS
from kvqa_build.validation import validate_choice

_DEFAULT_MIX = {"yes_no": 0.2, "compare": 0.02}
_ROUNDING_TOLERANCE = 1e-9


class QuestionSettings(Struct, frozen=True):
    per_image: int = 5
    seed: int = 0
    templates: str | None = None
    recipe: str = "checked"
    mix: dict[str, float] = {}
    thin: bool = True
    paraphrase_rate: float = 0.5  # the fraction of the questions to paraphrase; the user sets it as `rate`
    test_only: float = 0  # the fraction of the paraphrases that only the test split uses

    def __post_init__(self) -> None:
        for parameter, fraction in (("rate", self.paraphrase_rate), ("test_only", self.test_only)):
            if not 0 <= fraction <= 1:
                raise KvqaError(f"{parameter} must be a number from 0 to 1, got {fraction:g}")
        validate_choice("recipe", self.recipe, ("checked", "paper"))
        for kind in self.mix:
            validate_choice("mix kind", kind, KINDS)
        fractions = self.mix.values()
        if not (all(fraction >= 0 for fraction in fractions) and sum(fractions) <= 1 + _ROUNDING_TOLERANCE):
            formatted_mix = ",".join(f"{kind}={fraction:g}" for kind, fraction in self.mix.items())
            raise KvqaError(
                "mix must have fractions from 0 to 1 that add up to at most 1 (such as yes_no=0.3), "
                f"got {formatted_mix}"
            )

    @property
    def is_checked(self) -> bool:
        return self.recipe == "checked"

    @property
    def is_downsampled(self) -> bool:
        return self.is_checked and self.thin

    @property
    def kind_fractions(self) -> dict[str, float]:
        """`mix` with its defaults. The kinds that are absent from the result fill the remainder."""
        fractions = dict(self.mix)
        for kind, default_fraction in _DEFAULT_MIX.items():
            remainder = max(1 - sum(fractions.values()), 0)
            fractions.setdefault(kind, min(default_fraction, remainder))
        total = sum(fractions.values())
        if fractions.keys() == set(KINDS) and total:  # No kind can fill the remainder, so scale the fractions up.
            return {kind: fraction / total for kind, fraction in fractions.items()}
        if total >= 1 - _ROUNDING_TOLERANCE:  # There is no remainder, so disable the other kinds.
            return dict.fromkeys(KINDS, 0.0) | fractions
        return fractions
