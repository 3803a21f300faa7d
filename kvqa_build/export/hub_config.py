"""The description of one table of a Hugging Face release, for the dataset card and the Croissant metadata."""

from collections.abc import Mapping
from dataclasses import dataclass

IMAGE_TYPE = "image"  # the type of a column with embedded image files, which has no SQL equivalent


@dataclass(frozen=True)
class HubConfig:
    """A table that `datasets.load_dataset` selects by `name`."""

    name: str
    description: str
    columns: Mapping[str, str]  # each column's SQL type, or `IMAGE_TYPE`
    files_by_split: Mapping[str, list[str]]  # paths relative to the output directory
