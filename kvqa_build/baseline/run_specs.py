"""Decide which runs of the reference models to make, and name their predictions and weights files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kvqa_build.baseline.request import BaselineRequest
from kvqa_build.errors import KvqaError
from kvqa_build.models.extra import require_models_extra
from kvqa_build.models.registry import MODELS, SIZES, ModelSpec
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.schemas import IMAGES, LINKS

_MAX_SUFFIX_PART_CHARACTERS = 40
_MAX_SUFFIX_CHARACTERS = 150


@dataclass(frozen=True)
class RunSpec:
    """One run of a reference model. Its paths are relative to the dataset directory."""

    model_name: str
    oracle: bool
    settings_suffix: str = ""  # names the size, settings and seed that differ from their defaults
    sample_suffix: str = ""

    @property
    def model(self) -> ModelSpec:
        return MODELS[self.model_name]

    @property
    def trains_with_oracle(self) -> bool:
        return self.oracle or self.model.trains_with_oracle

    @property
    def predictions_path(self) -> str:
        oracle_suffix = "-oracle" if self.oracle else ""
        return f"baselines/{self.model_name}{oracle_suffix}{self.settings_suffix}{self.sample_suffix}.jsonl"

    @property
    def weights_path(self) -> str:
        """A model that always trains with the oracle has the same weights for its runs with and without it."""
        oracle_suffix = "-oracle" if self.oracle and not self.model.trains_with_oracle else ""
        return f"baselines/{self.model_name}{oracle_suffix}{self.settings_suffix}.safetensors"


def select_run_specs(directory: DatasetDirectory, request: BaselineRequest) -> list[RunSpec]:
    """If the dataset lacks an input that a model requires, raise for a named model, and skip a default model."""
    model_names = request.reference_model_names
    if request.models:
        specs = [build_run_spec(name, request, oracle=request.oracle) for name in model_names]
        for spec in specs:
            if requirement := find_missing_requirement(directory, spec.model, oracle=spec.oracle):
                raise KvqaError(f"{directory.root}: {spec.model_name} needs {requirement}")
    else:
        oracle_values = [True] if request.oracle else [False, True]
        specs = [build_run_spec(name, request, oracle=oracle) for oracle in oracle_values for name in model_names]
        specs = [spec for spec in specs if not find_missing_requirement(directory, spec.model, oracle=spec.oracle)]
    for spec in specs:
        if spec.model.class_path:
            require_models_extra(spec.model_name)
    return list(dict.fromkeys(specs))


def build_run_spec(model_name: str, request: BaselineRequest, *, oracle: bool) -> RunSpec:
    model = MODELS[model_name]
    overrides = [] if request.size == SIZES[0] else [request.size]
    overrides += [f"{key}={value}".lower() for key, value in sorted(request.get_model_settings(model_name).items())]
    if request.seed != 0:
        overrides.append(f"seed={request.seed}")
    return RunSpec(
        model_name,
        oracle=oracle and model.uses_kb,
        settings_suffix=format_file_name_suffix(overrides) if model.class_path else "",
        sample_suffix=request.sample_suffix,
    )


def format_file_name_suffix(parts: Sequence[str]) -> str:
    """Join `parts` with a leading underscore each, using only characters and a length that suit a file name."""
    safe_parts = (re.sub(r"[^a-z0-9_=.-]+", "-", part)[-_MAX_SUFFIX_PART_CHARACTERS:] for part in parts)
    return "".join(f"_{part}" for part in safe_parts)[:_MAX_SUFFIX_CHARACTERS]


def find_missing_requirement(directory: DatasetDirectory, model: ModelSpec, *, oracle: bool) -> str | None:
    """Describe an input that `model` requires and the dataset lacks, as the end of the sentence "MODEL needs ..."."""
    if model.uses_image and not _has_image_files(directory):
        return "images; run `kvqa-build images` to attach them"
    if model.uses_ocr and not directory.has_table(LINKS):
        return "the OCR text of the images; run `kvqa-build read` first"
    if model.uses_kb and not _has_kb(directory):
        return "a KB, but this dataset was imported without one"
    if model.uses_kb and not (oracle or directory.has_table(LINKS)):
        return "--oracle, or images that `kvqa-build read` has linked to anchors"
    return None


def _has_image_files(directory: DatasetDirectory) -> bool:
    """An imported dataset may list images without having their files. Their `sha256` is then NULL."""
    import pyarrow.parquet as pq

    if not directory.has_table(IMAGES):
        return False
    with pq.ParquetFile(directory.resolve_path(IMAGES.path)) as file:
        hashes = file.read(["sha256"])["sha256"]
    return len(hashes) > hashes.null_count


def _has_kb(directory: DatasetDirectory) -> bool:
    import_record = directory.manifest.stages.get("import")
    return not import_record or bool(import_record.settings.get("kb"))
