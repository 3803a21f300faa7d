"""Build knowledge-based visual question answering datasets."""

from typing import TYPE_CHECKING

from kvqa_build.errors import KvqaError

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset

__version__ = "0.1.0"
__all__ = ["Dataset", "KvqaError", "__version__"]


def __getattr__(name: str) -> "type[Dataset]":
    # Imported on first use, so that `--help` does not wait for DuckDB.
    if name == "Dataset":
        from kvqa_build.dataset import Dataset

        return Dataset
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
