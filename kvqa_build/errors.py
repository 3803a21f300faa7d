"""Errors that the user can fix. The command line prints their message and exits with status 2."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class KvqaError(Exception):
    """The base class of every error that kvqa-build raises deliberately."""


class InputError(KvqaError):
    """An input file is invalid. The message names the file, the location in it (such as "line 7") and the cause."""

    def __init__(self, path: Path | str, cause: str, location: str = "") -> None:
        super().__init__(f"{path}, {location}: {cause}" if location else f"{path}: {cause}")


class MissingInputError(InputError):
    """An input file or directory does not exist."""

    def __init__(self, path: Path, cause: str = "no such file") -> None:
        super().__init__(path, cause)
        self.path = path


class NoHeaderError(InputError):
    """A table has no header, or its header contains none of the expected columns."""


class SourceError(KvqaError):
    """A server rejected a request or did not respond. `is_resumable` means that a rerun reuses cached responses."""

    def __init__(self, url: str, cause: str, *, is_resumable: bool = False) -> None:
        advice = "; run the same command again to resume from the cached responses" if is_resumable else ""
        super().__init__(f"{url}: {cause}{advice}")


def format_suggestion(name: str, valid_names: Iterable[str]) -> str:
    """Return a hint for the invalid `name`: the closest valid name, or else all valid names."""
    choices = list(valid_names)
    if close_matches := get_close_matches(name, choices, n=1):
        return f"did you mean {close_matches[0]!r}?"
    return f"choose from {', '.join(choices)}" if choices else "no valid choice exists"
