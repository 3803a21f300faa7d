"""Read and write safetensors files that have JSON metadata."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import msgspec
import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from kvqa_build.errors import InputError

MetadataT = TypeVar("MetadataT", bound=msgspec.Struct)
_METADATA_KEY = "about"  # Changing this key would make existing files appear corrupt.


def save_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: msgspec.Struct) -> None:
    """Replace the file at `path` atomically."""
    path.parent.mkdir(exist_ok=True)
    cpu_tensors = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    header = {_METADATA_KEY: msgspec.json.encode(metadata).decode()}
    temp_path = path.with_suffix(".part")
    # `safetensors.torch.save_file` would create a file that only its owner can read.
    temp_path.write_bytes(safetensors.torch.save(cpu_tensors, header))
    temp_path.replace(path)


def read_metadata(path: Path, metadata_type: type[MetadataT]) -> MetadataT | None:
    """Return None if `path` does not exist, or if its metadata does not have the fields of `metadata_type`."""
    if not path.exists():
        return None
    try:
        with safe_open(path, "pt") as file:
            header = file.metadata() or {}
        return msgspec.json.decode(header.get(_METADATA_KEY, ""), type=metadata_type)
    except msgspec.ValidationError:
        return None
    except (SafetensorError, msgspec.DecodeError) as error:
        raise InputError(path, f"is corrupt ({error}); delete it to train the model again") from None


def read_tensors(path: Path) -> dict[str, Tensor]:
    # The tensors are cloned because they are memory-mapped, and the file may be replaced while they are in use.
    return {name: tensor.clone() for name, tensor in safetensors.torch.load_file(path).items()}
