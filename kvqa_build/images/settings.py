"""The settings of the images stage, as the manifest records them."""

from msgspec import Struct

from kvqa_build.errors import KvqaError
from kvqa_build.storage.manifest import Source


class ImageSettings(Struct, frozen=True):
    origins: tuple[Source, ...]  # the image sources, of the kinds `folder`, `table`, `commons` and `urls`
    columns: dict[str, str] = {}
    allow_private: bool = False
    placeholder_from: int = 5  # an image that this many unrelated anchors have in common is a placeholder

    def __post_init__(self) -> None:
        if not self.origins:
            raise KvqaError("origins is empty; give at least one image source: a directory, a table, commons or urls")
