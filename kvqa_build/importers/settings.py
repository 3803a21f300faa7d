"""The settings of the import stage, as the manifest records them."""

from msgspec import Struct

from kvqa_build.errors import KvqaError
from kvqa_build.storage.schemas import SPLIT_FILES
from kvqa_build.validation import validate_choice


def normalize_split_name(name: str) -> str:
    """Convert `name` to lower case, and map other datasets' names for the validation split to `validation`."""
    return "validation" if name.lower() in ("val", "valid", "dev") else name.lower()


class ImportSettings(Struct, frozen=True):
    format: str
    questions: tuple[tuple[str, str], ...]  # (split, file path) pairs
    kb: str | None = None
    domain: str | None = None
    images: tuple[str, ...] = ()  # directory paths

    def __post_init__(self) -> None:
        validate_choice("format", self.format, ("textkvqa", "textvqa"))
        if not self.questions:
            raise KvqaError("questions must name at least one file, such as test=FILE")
        question_paths = [path for _, path in self.questions]
        for split, path in self.questions:
            validate_choice("split", split, SPLIT_FILES)
            if question_paths.count(path) > 1:
                raise KvqaError(f"questions lists the file {path} more than once")

    @property
    def files(self) -> list[str]:
        """The paths of the KB file, if there is one, and of the question files."""
        paths = (self.kb, *(path for _, path in self.questions))
        return [path for path in paths if path]
