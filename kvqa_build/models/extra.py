"""Check that the libraries of the `models` extra are installed."""

from importlib import import_module
from importlib.util import find_spec

from kvqa_build.errors import KvqaError

INSTALL_COMMAND = "pip install '.[models]'"
_REQUIRED_MODULES = ("torch", "transformers", "safetensors")


def has_models_extra() -> bool:
    return all(find_spec(module) for module in _REQUIRED_MODULES)


def require_models_extra(feature: str) -> None:
    """Raise an error that names `feature` (a command, option or model) if torch cannot be used."""
    if not has_models_extra():
        raise KvqaError(f"{feature} needs the models extra: {INSTALL_COMMAND}")
    try:
        import_module("torch")
    except (ImportError, OSError) as error:
        raise KvqaError(f"{feature} needs torch, which is installed but cannot be imported ({error})") from None
