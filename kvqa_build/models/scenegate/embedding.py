"""The input embeddings of SceneGATE, for the tokens of the question and the nodes of the scene."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from kvqa_build.models.scenegate.batches import SceneGateBatch
from kvqa_build.models.scenegate.kb_entries import ENTRY_FEATURE_SIZE, IS_MENTIONED_COLUMN
from kvqa_build.models.scenegate.phoc import PHOC_SIZE
from kvqa_build.models.scenegate.scenes import KB_NODE, LAYOUT_FEATURE_SIZE, OBJECT_NODE, OCR_NODE
from kvqa_build.models.scenegate.settings import SceneGateConfig, SceneGateSettings
from kvqa_build.models.training.features import GRID_SIZE

_BOX_SIZE = 4


class NormalizedProjection(nn.Module):
    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.linear = nn.Linear(input_size, hidden_size)
        self.norm = nn.LayerNorm(hidden_size)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.norm(self.linear(inputs).float())
        return outputs


class QuestionEmbedding(nn.Module):
    def __init__(self, settings: SceneGateSettings, config: SceneGateConfig) -> None:
        super().__init__()
        self.encoder: Any = None  # a transformers model, if the question encoder is fine-tuned
        if config.question_encoder_config:
            from transformers import AutoConfig, AutoModel

            self.encoder = AutoModel.from_config(AutoConfig.for_model(**config.question_encoder_config))
        input_size = self.encoder.config.hidden_size if self.encoder else config.text_feature_size
        self.projection = NormalizedProjection(input_size, settings.width)
        self.dropout = nn.Dropout(settings.input_dropout)

    def forward(self, batch: SceneGateBatch) -> Tensor:
        """Return [batch, token, hidden]."""
        features = batch.question
        if self.encoder:
            features = self.encoder(input_ids=batch.question, attention_mask=batch.question_mask).last_hidden_state
        embeddings: Tensor = self.dropout(self.projection(features))
        return embeddings


class NodeEmbedding(nn.Module):
    """Embeds a node as the sum of its content and its position, either in the image or in the KB."""

    def __init__(self, settings: SceneGateSettings, config: SceneGateConfig) -> None:
        super().__init__()
        hidden_size, text_size, image_size = settings.width, config.text_feature_size, config.image_feature_size
        self.hidden_size = hidden_size
        self.masking_probability = settings.blanking
        self.dropout = nn.Dropout(settings.input_dropout)
        self.object_content = NormalizedProjection(image_size, hidden_size)
        self.object_position = NormalizedProjection(_BOX_SIZE, hidden_size)
        self.ocr_content = NormalizedProjection(text_size + PHOC_SIZE + image_size, hidden_size)
        self.ocr_position = NormalizedProjection(_BOX_SIZE + LAYOUT_FEATURE_SIZE, hidden_size)
        self.ocr_order = nn.Embedding(settings.tokens, hidden_size)
        self.entry_content = NormalizedProjection(text_size, hidden_size)
        self.entry_features = NormalizedProjection(ENTRY_FEATURE_SIZE, hidden_size)
        self.entry_role = nn.Embedding(2 * len(config.kb_paths), hidden_size)
        self.scene_graph_content = NormalizedProjection(text_size, hidden_size)
        nn.init.normal_(self.ocr_order.weight, std=0.1)

    def forward(self, batch: SceneGateBatch) -> tuple[Tensor, Tensor]:
        """Return two tensors [batch, node, hidden]: one for the co-attention modules, and one for the scene graph."""
        is_object, is_ocr, is_entry = (batch.node_types == node_type for node_type in (OBJECT_NODE, OCR_NODE, KB_NODE))
        # Masking the content of random nodes prevents the model from memorizing the titles of a small training set.
        keep_probability = 1 - self.masking_probability if self.training else 1.0
        content_mask = torch.ones_like(batch.boxes[..., :1]).bernoulli_(keep_probability)
        word_vectors = batch.word_vectors * content_mask
        appearance = normalize(pool_box_features(batch.grid_features, batch.boxes), dim=2) * content_mask
        phocs = normalize(batch.phocs.float()) * content_mask[is_ocr]

        nodes = word_vectors.new_zeros(*batch.node_types.shape, self.hidden_size)
        nodes[is_object] = self.object_content(appearance[is_object]) + self.object_position(batch.boxes[is_object])
        nodes[is_ocr] = (
            self.ocr_content(torch.cat([word_vectors[is_ocr], phocs, appearance[is_ocr]], 1))
            + self.ocr_position(torch.cat([batch.boxes[is_ocr], batch.layout_features], 1))
            + self.ocr_order(is_ocr.cumsum(1)[is_ocr] - 1)
        )
        # Each path has a second role for a value that the question names, because that decides between Yes and No.
        roles = self.entry_role(2 * batch.entry_path_indices + batch.entry_features[:, IS_MENTIONED_COLUMN].long())
        nodes[is_entry] = self.entry_content(word_vectors[is_entry]) + self.entry_features(batch.entry_features) + roles
        return self.dropout(nodes), self.dropout(self.scene_graph_content(word_vectors))


def pool_box_features(grid_features: Tensor, boxes: Tensor) -> Tensor:
    """Average `grid_features` [batch, cell, feature] over `boxes` [batch, box, 4], and return [batch, box, feature].

    Each cell is weighted by the area of its intersection with the box.
    """
    cell_edges = torch.linspace(0, 1, GRID_SIZE + 1, device=boxes.device)
    clipped_edges = cell_edges.clamp(boxes[..., :2, None], boxes[..., 2:, None])  # [batch, box, axis, edge]
    widths, heights = clipped_edges.diff().unbind(2)
    areas = (heights[..., None] * widths[..., None, :]).flatten(2)  # [batch, box, cell]
    return normalize(areas, p=1, dim=2) @ grid_features
