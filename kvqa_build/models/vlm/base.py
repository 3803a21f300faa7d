"""The settings, interface and image loading that local and remote vision-language models share."""

from typing import TYPE_CHECKING, Annotated, Protocol

import msgspec

from kvqa_build.models.types import ImageFile
from kvqa_build.models.vlm.prompts import Prompt
from kvqa_build.storage.image_files import open_required_image

if TYPE_CHECKING:
    from PIL.Image import Image


class VlmSettings(msgspec.Struct, frozen=True):
    """The field names are the names that `--set` accepts."""

    side: Annotated[int, msgspec.Meta(ge=32, le=4096)] = 768  # the maximum width and height of an image, in pixels
    characters: Annotated[int, msgspec.Meta(ge=100)] = 2000  # the maximum length of the facts in a prompt
    tokens: Annotated[int, msgspec.Meta(ge=1)] = 32  # the maximum length of a response
    tiles: bool = False  # whether a local model splits each image into tiles
    concurrency: Annotated[int, msgspec.Meta(ge=1, le=256)] = 4  # the number of simultaneous requests to an endpoint
    timeout: Annotated[float, msgspec.Meta(gt=0, le=3600)] = 120  # for one request, in seconds

    def get_answer_affecting_values(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("side", "characters", "tokens", "tiles")}


class ChatModel(Protocol):
    identity: str  # part of the cache key: everything that determines a response except the prompt, `side` and `tokens`
    max_concurrency: int

    def generate_response(self, prompt: Prompt) -> str:
        """Return the model's response, which is empty if the model refuses to answer."""

    def cancel(self) -> None:
        """Stop waiting to retry any request."""


def load_prompt_image(image_file: ImageFile, side: int) -> "Image":
    """Return the image, scaled down to at most `side` pixels in width and height."""
    image = open_required_image(image_file.path, side)
    image.thumbnail((side, side))
    return image
