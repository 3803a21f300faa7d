"""The settings of the read stage, as the manifest records them."""

from msgspec import Struct

from kvqa_build.errors import KvqaError
from kvqa_build.validation import validate_choice


class ReadSettings(Struct, frozen=True):
    ocr: str | None = None  # the manifest path of the user's OCR file, or of a directory of such files
    columns: dict[str, str] = {}
    visual: bool = False
    model: str | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        validate_choice("device", self.device, ("auto", "cpu", "cuda"))
        if self.columns and not self.ocr:
            raise KvqaError("--column requires --ocr, because it maps the columns of that table")
        if (self.model or self.device == "cuda") and not self.visual:
            raise KvqaError("--model and --device cuda require --visual; OCR always runs on the CPU")
