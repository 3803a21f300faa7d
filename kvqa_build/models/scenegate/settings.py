"""SceneGATE's settings, which the user chooses, and its config, which the training data determine."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from kvqa_build.models.training.base import Count, LearningRate, Ratio, Size, TrainingSettings
from kvqa_build.models.types import RelationPath

LayerCount = Annotated[int, Meta(ge=0, le=48)]


class SceneGateSettings(TrainingSettings, frozen=True, kw_only=True):
    """The defaults are those of the size "small". A module with 0 layers is disabled."""

    steps: Count = 800
    rate: LearningRate = 2e-3
    warm_up: Ratio = 0.05
    decay_at: tuple[Ratio, ...] = (0.8,)
    checks: Count = 5
    clip: Annotated[float, Meta(gt=0)] = 0.25

    width: Annotated[int, Meta(ge=12, le=8192, multiple_of=12)] = 96  # the hidden size, divided among 12 heads
    sa_layers: LayerCount = 1  # self-attention
    ga_layers: LayerCount = 1  # guided attention
    pra_layers: LayerCount = 1  # positional relation-aware attention
    sra_layers: LayerCount = 1  # semantic relation-aware attention, over the scene graph
    mmt_layers: Annotated[int, Meta(ge=1, le=48)] = 1  # the multimodal transformer
    kappa: Literal[1, 3, 5, 7] = 3  # the number of directions that one head attends to
    order_bias: bool = True  # whether the pointer has a bias for each node's offset from the last copied node

    question_model: str = "google-bert/bert-base-uncased"
    question_layers: LayerCount = 0  # the layers of `question_model` to fine-tune; 0 uses the frozen `text_model`
    detector_model: str = "facebook/detr-resnet-50"
    appearance: bool = True  # whether to use the features of `image_model`

    pieces: Annotated[int, Meta(ge=3, le=64)] = 20  # the maximum number of subword tokens in a question
    objects: Size = 8  # the maximum number of objects, of which the first is the entire image
    tokens: Size = 24  # the maximum number of OCR tokens; the tallest are kept
    answer_words: Size = 12  # the maximum number of decoding steps
    vocabulary: Count = 5000  # the maximum number of words in the answer vocabulary

    input_dropout: Ratio = 0.1
    dropout: Ratio = 0  # inside the transformer layers
    blanking: Ratio = 0.5  # the fraction of the nodes whose text and appearance are masked in training


class SceneGateKbSettings(SceneGateSettings, frozen=True, kw_only=True):
    anchors: Size = 1  # the number of links whose facts can be copied
    entries: Size = 32  # the maximum number of KB entries


FULL_SIZE_OVERRIDES: dict[str, Any] = {
    "steps": 24_000,
    "batch": 96,
    "rate": 1e-4,
    "warm_up": 1000 / 24_000,
    "decay_at": (14_000 / 24_000, 19_000 / 24_000),
    "checks": 24,
    "patience": 24,
    "width": 768,
    "pra_layers": 2,
    "sra_layers": 2,
    "mmt_layers": 2,
    "question_layers": 3,
    "objects": 100,
    "tokens": 50,
    "dropout": 0.1,
    "blanking": 0.0,
}


class SceneGateConfig(Struct, frozen=True):
    answer_vocabulary: list[str]  # starts with the special tokens
    text_feature_size: int
    image_feature_size: int
    question_encoder_config: dict[str, Any] | None = None  # rebuilds a fine-tuned encoder without a download
    kb_paths: list[RelationPath] = []  # the paths from an anchor to the values that can be copied
