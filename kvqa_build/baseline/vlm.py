"""Prompt vision-language models (VLMs) with the test questions, once for each value of `--given`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

import msgspec

from kvqa_build.baseline.request import BaselineRequest
from kvqa_build.baseline.run_specs import find_missing_requirement, format_file_name_suffix
from kvqa_build.engine.cache import ResultCache
from kvqa_build.engine.executor import TaskExecutor
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import KvqaError
from kvqa_build.knowledge.passages import create_passage_views
from kvqa_build.models.data import ExampleLoader
from kvqa_build.models.extra import require_models_extra
from kvqa_build.models.registry import ModelSpec
from kvqa_build.models.types import BLANK_IMAGE, ModelInput, Prediction
from kvqa_build.models.vlm.base import ChatModel, VlmSettings
from kvqa_build.models.vlm.extraction import extract_short_answer
from kvqa_build.models.vlm.options import INPUTS_BY_GIVEN, LOCAL_PREFIX, REMOTE_PREFIX, TRUE_FACTS, is_remote_model
from kvqa_build.models.vlm.prompts import PassageRetriever, Prompt, format_prompt_text
from kvqa_build.storage.directory import DatasetDirectory, to_absolute_path
from kvqa_build.storage.schemas import (
    ENTITIES,
    FACTS,
    IMAGES,
    LINKS,
    SPLIT_FILES,
    VISUAL_PROPOSALS,
    WORD_PROPOSALS,
    WORDS,
)

VLM_INPUT_TABLES = (ENTITIES, FACTS, IMAGES, LINKS, WORDS, WORD_PROPOSALS, VISUAL_PROPOSALS, *SPLIT_FILES.values())
_RESPONSE_CACHE_NAME = "replies"  # part of the cache file's name


@dataclass(frozen=True)
class VlmRunSpec:
    """One run of a VLM, with one value of `--given`."""

    model_name: str
    given: str
    file_name_suffix: str  # names the sample, and the settings that differ from their defaults

    @property
    def model(self) -> ModelSpec:
        return INPUTS_BY_GIVEN[self.given]

    @property
    def oracle(self) -> bool:
        return self.given == TRUE_FACTS

    @property
    def predictions_path(self) -> str:
        """The path relative to the dataset directory."""
        safe_name = format_file_name_suffix([self.model_name.lower()]).lstrip("_.-")
        return f"baselines/{safe_name}_{self.given}{self.file_name_suffix}.jsonl"


def select_vlm_run_specs(directory: DatasetDirectory, request: BaselineRequest) -> list[VlmRunSpec]:
    if not request.vlm_names:
        return []
    suffix = _format_settings_suffix(_parse_settings(request)) + request.sample_suffix
    given_values = _select_given_values(directory, request)
    specs = [VlmRunSpec(name, given, suffix) for name in request.vlm_names for given in given_values]
    if len({spec.predictions_path for spec in specs}) < len(specs):
        raise KvqaError(
            "two values of --model map to the same predictions file; run them separately, and move the file in between"
        )
    for name in request.vlm_names:
        if not is_remote_model(name):
            require_models_extra(name)
    return specs


def predict_with_vlms(
    workspace: Workspace, request: BaselineRequest, specs: Sequence[VlmRunSpec]
) -> dict[VlmRunSpec, dict[str, Prediction]]:
    """Return the prediction for each test question id in each run. Each model is loaded once for all its runs."""
    settings = _parse_settings(request)
    prompt_builder = _PromptBuilder(workspace, max_fact_characters=settings.characters)
    predictions = {}
    for name in request.vlm_names:
        questions_by_run = {spec: list(prompt_builder.build_prompts(spec)) for spec in specs if spec.model_name == name}
        prompts = {prompt.cache_key: prompt for questions in questions_by_run.values() for *_, prompt in questions}
        # No variable holds the model, so that it can be freed before the next one is loaded.
        responses = _fetch_responses(
            workspace, _create_chat_model(name, request, settings, workspace.threads), settings, prompts
        )
        for spec, questions in questions_by_run.items():
            predictions[spec] = {
                question_id: _parse_response(responses[prompt.cache_key], model_input)
                for question_id, model_input, prompt in questions
            }
    return predictions


class _PromptBuilder:
    def __init__(self, workspace: Workspace, *, max_fact_characters: int) -> None:
        self._db = workspace.db
        self._loader = ExampleLoader(workspace)
        self._max_fact_characters = max_fact_characters

    def build_prompts(self, spec: VlmRunSpec) -> Iterator[tuple[str, ModelInput, Prompt]]:
        """Yield the id, the model input and the prompt of each test question."""
        for question_id, model_input in self._loader.load_test_inputs(oracle=spec.oracle).items():
            facts = self._retriever.retrieve_facts(model_input) if spec.model.uses_kb else ""
            image = model_input.image_context.image
            if not spec.model.uses_image or image == BLANK_IMAGE:
                image = None
            yield question_id, model_input, Prompt(format_prompt_text(model_input.question, facts), image)

    @cached_property
    def _retriever(self) -> PassageRetriever:
        create_passage_views(self._db)
        passages = dict(self._db.fetch_all("SELECT entity_id, text FROM passages"))
        return PassageRetriever(self._loader.knowledge_graph, passages, self._max_fact_characters)


def _parse_settings(request: BaselineRequest) -> VlmSettings:
    try:
        return msgspec.convert(request.vlm_settings, VlmSettings, strict=False)
    except msgspec.ValidationError as error:
        raise KvqaError(f"invalid settings for a vision-language model: {error}") from None


def _format_settings_suffix(settings: VlmSettings) -> str:
    values, defaults = settings.get_answer_affecting_values(), VlmSettings().get_answer_affecting_values()
    return format_file_name_suffix(
        [f"{key}={value}".lower() for key, value in values.items() if value != defaults[key]]
    )


def _select_given_values(directory: DatasetDirectory, request: BaselineRequest) -> list[str]:
    """Return the requested values of `--given` or, by default, all the values that the dataset supports."""
    requested_values = [*request.given, TRUE_FACTS] if request.oracle else request.given
    supported_values = []
    for given in dict.fromkeys(requested_values or INPUTS_BY_GIVEN):
        requirement = find_missing_requirement(directory, INPUTS_BY_GIVEN[given], oracle=given == TRUE_FACTS)
        if not requirement:
            supported_values.append(given)
        elif requested_values:
            raise KvqaError(f"{directory.root}: --given {given} needs {requirement}")
    return supported_values


def _create_chat_model(name: str, request: BaselineRequest, settings: VlmSettings, threads: int) -> ChatModel:
    if is_remote_model(name):
        from kvqa_build.models.vlm.remote import RemoteChatModel

        return RemoteChatModel(name.removeprefix(REMOTE_PREFIX), request.endpoint or "", settings)
    from kvqa_build.models.vlm.local import LocalChatModel

    name = name.removeprefix(LOCAL_PREFIX)
    path = to_absolute_path(name)
    return LocalChatModel(str(path) if path.is_dir() else name, settings, request.device, threads)


def _fetch_responses(
    workspace: Workspace, chat_model: ChatModel, settings: VlmSettings, prompts: Mapping[str, Prompt]
) -> dict[str, str]:
    """Return the response for each cache key in `prompts`. Only the prompts that are not cached reach the model."""

    def generate_responses(cache_keys: Sequence[str]) -> list[bytes]:
        return [chat_model.generate_response(prompts[key]).encode(errors="replace") for key in cache_keys]

    # Any change to the format of this text invalidates the cached responses.
    cache_identity = repr((chat_model.identity, settings.side, settings.tokens))
    executor = TaskExecutor(chat_model.max_concurrency, workspace.directory.root)
    cache = ResultCache(_RESPONSE_CACHE_NAME, cache_identity, executor, workspace.progress)
    responses = cache.iterate_results(
        "Prompting the model", sorted(prompts), generate_responses, on_cancel=chat_model.cancel
    )
    with closing(responses):
        return {key: response.decode() for key, response in responses}


def _parse_response(response: str, model_input: ModelInput) -> Prediction:
    anchors = model_input.image_context.anchors
    anchor_id = anchors[0].entity_id if anchors else None
    return Prediction(extract_short_answer(response, model_input.question), anchor_id, raw_response=response)
