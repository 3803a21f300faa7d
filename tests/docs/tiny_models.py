"""Tiny models with random weights, in directories that have the names of the Hugging Face Hub models.

transformers loads a relative directory before it looks for a Hub model of that name, so the commands need no change.
"""

import shutil
from pathlib import Path

from tests.support.models import save_encoders
from tests.support.siglip import TINY_SIGLIP_SIZES, save_random_siglip
from tests.support.vlm import save_random_vlm


def write_tiny_models(directory: Path) -> None:
    encoder_paths = save_encoders(directory)
    shutil.copytree(encoder_paths["text_model"], directory / "sentence-transformers/all-MiniLM-L6-v2")
    shutil.copytree(encoder_paths["image_model"], directory / "microsoft/resnet-50")
    save_random_siglip(directory / "google/siglip-base-patch16-224", **TINY_SIGLIP_SIZES)
    shutil.copytree(save_random_vlm(directory / "HuggingFaceTB/SmolVLM-256M-Instruct"), directory / "my-model")
