"""The validated options of the `baseline` and `ask` commands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kvqa_build.errors import KvqaError
from kvqa_build.models.extra import has_models_extra
from kvqa_build.models.registry import MODELS, SIZES
from kvqa_build.models.vlm.base import VlmSettings
from kvqa_build.models.vlm.options import INPUTS_BY_GIVEN, is_remote_model, is_vlm
from kvqa_build.validation import validate_choice, validate_integer

RULE_BASED_MODELS = ("prior", "lookup")
LADDER_MODELS = (*RULE_BASED_MODELS, "blstm", "blstm-cnn", "ggnn")


@dataclass(frozen=True)
class BaselineRequest:
    models: Sequence[str] = ()
    oracle: bool = False
    size: str = "small"
    settings: Mapping[str, object] = field(default_factory=dict)
    seed: int = 0
    device: str = "auto"
    ladder_models: Sequence[str] | None = None  # replaces the default models, which run if `models` is empty
    given: Sequence[str] = ()
    endpoint: str | None = field(default=None, repr=False)
    limit: int | None = None

    def __post_init__(self) -> None:
        validate_choice("size", self.size, SIZES)
        validate_choice("device", self.device, ("auto", "cpu", "cuda"))
        validate_integer("seed", self.seed, 0)
        for name in self.models:
            if not is_vlm(name):
                validate_choice("model", name, MODELS)
        self._validate_vlm_options()
        if self.limit is not None:
            validate_integer("limit", self.limit, 2)
            if not self.models:
                raise KvqaError("--limit requires --model, because the verdict is computed from all test questions")
        self._validate_settings()

    @property
    def is_full_ladder(self) -> bool:
        """Whether the request is for every level of the ladder that the dataset supports."""
        return not (self.models or self.oracle)

    @property
    def reference_model_names(self) -> Sequence[str]:
        names = self.models or self.ladder_models or (LADDER_MODELS if has_models_extra() else RULE_BASED_MODELS)
        return [name for name in names if name in MODELS]

    @property
    def vlm_names(self) -> list[str]:
        return [name for name in dict.fromkeys(self.models) if name not in MODELS]

    @property
    def vlm_settings(self) -> dict[str, object]:
        """The items of `settings` that apply to the requested vision-language models."""
        if not self.vlm_names:
            return {}
        return {key: value for key, value in self.settings.items() if key in VlmSettings.__struct_fields__}

    @property
    def sample_suffix(self) -> str:
        """The part of a predictions file name that identifies the sample of test questions."""
        if not self.limit:
            return ""
        return f"_limit={self.limit}-{self.seed}" if self.seed else f"_limit={self.limit}"

    def get_model_settings(self, model_name: str) -> dict[str, object]:
        """Return the settings of one trained model. `steps` applies to all, and `ggnn.steps` overrides it for one."""
        shared_settings, model_settings = {}, {}
        for key, value in self.settings.items():
            if key in self.vlm_settings:
                continue
            prefix, _, setting_name = key.rpartition(".")
            if not prefix:
                shared_settings[setting_name] = value
            elif prefix == model_name:
                model_settings[setting_name] = value
        return shared_settings | model_settings

    def _validate_vlm_options(self) -> None:
        for given in self.given:
            validate_choice("--given", given, INPUTS_BY_GIVEN)
        if self.given and not self.vlm_names:
            raise KvqaError("--given requires a vision-language model, such as --model hf:NAME")
        if bool(self.endpoint) != any(map(is_remote_model, self.vlm_names)):
            raise KvqaError("--model openai:NAME and --endpoint URL must be used together")

    def _validate_settings(self) -> None:
        if not isinstance(self.settings, Mapping):
            raise KvqaError(f'settings must be a mapping such as {{"steps": 500}}, got {self.settings!r}')
        trained_model_names = [name for name in self.reference_model_names if MODELS[name].class_path]
        for key in self.settings:
            if self.vlm_names and not trained_model_names:
                validate_choice("setting", key, VlmSettings.__struct_fields__)
            elif key not in self.vlm_settings and not any(
                key.rpartition(".")[0] in ("", name) for name in trained_model_names
            ):
                raise KvqaError(f"the setting {key!r} applies to none of the requested trained models")


DEMO_REQUEST = BaselineRequest(
    ladder_models=(*LADDER_MODELS, "scenegate"), settings={"scenegate.steps": 400, "scenegate.objects": 1}
)
DEMO_DOWNLOADS = "sentence-transformers/all-MiniLM-L6-v2 (91 MB) and microsoft/resnet-50 (102 MB)"
