"""SceneGATE's attention modules and its pointer decoder.

The modules have the paper's names: self-attention (SA), guided attention (GA), positional and semantic relation-aware
attention (PRA and SRA), and the multimodal transformer (MMT).
"""

from dataclasses import dataclass
from math import log

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad

from kvqa_build.models.scenegate.attention import KeyValueCache, TransformerStack
from kvqa_build.models.scenegate.batches import SceneGateBatch
from kvqa_build.models.scenegate.embedding import NodeEmbedding, QuestionEmbedding
from kvqa_build.models.scenegate.relations import build_head_table
from kvqa_build.models.scenegate.scenes import KB_NODE, OCR_NODE, PADDING_NODE
from kvqa_build.models.scenegate.settings import SceneGateConfig, SceneGateSettings
from kvqa_build.models.scenegate.targets import END_ID, START_ID

_MASKED_LOGIT = -1e4  # for a node that cannot be copied; finite, so that the loss is too
_OFFSET_BUCKET_COUNT = 5  # a node's offset from the last copied node: negative, 0, 1, 2, or more


@dataclass
class DecoderState:
    """The encoder's outputs for a batch. Each call of `decode_steps` extends the caches and advances `step`."""

    node_embeddings: Tensor  # [batch, node, hidden], before the attention modules
    pointer_keys: Tensor  # [batch, node, hidden]
    is_copyable: Tensor  # [batch, node]
    caches: list[KeyValueCache]  # of the modules that the decoder passes through, in order
    step: int = 0


class PointerHead(nn.Module):
    """Scores the vocabulary words and the scene's nodes as one list of output ids, and embeds the selected ids."""

    def __init__(self, settings: SceneGateSettings, vocabulary_size: int) -> None:
        super().__init__()
        hidden_size = settings.width
        self.vocabulary_size = vocabulary_size
        self.vocabulary_layer = nn.Linear(hidden_size, vocabulary_size)  # Its weights are also the word embeddings.
        self.query_projection = nn.Linear(hidden_size, hidden_size)
        self.key_projection = nn.Linear(hidden_size, hidden_size)
        self.order_bias = nn.Linear(hidden_size, _OFFSET_BUCKET_COUNT) if settings.order_bias else None
        self.step_embedding = nn.Embedding(settings.answer_words, hidden_size)
        self.source_embedding = nn.Embedding(2, hidden_size)  # from the vocabulary, or copied
        self.word_norm = nn.LayerNorm(hidden_size)
        self.node_norm = nn.LayerNorm(hidden_size)
        self.step_norm = nn.LayerNorm(hidden_size)
        self.dropout = nn.Dropout(settings.input_dropout)
        # Without this prior, the first training steps would be spent on learning that most words are wrong.
        nn.init.constant_(self.vocabulary_layer.bias, -log(vocabulary_size))

    def embed_outputs(self, output_ids: Tensor, node_embeddings: Tensor, first_step: int) -> Tensor:
        """Map `output_ids` [batch, step] to decoder inputs [batch, step, hidden]."""
        node_indices = output_ids - self.vocabulary_size
        is_copied = node_indices >= 0
        words = self.word_norm(embedding(output_ids.masked_fill(is_copied, END_ID), self.vocabulary_layer.weight))
        copied_nodes = self.node_norm(node_embeddings.take_along_dim(node_indices.clamp(min=0)[..., None], 1))
        steps = self.step_embedding.weight[first_step : first_step + output_ids.shape[1]]
        steps = steps + self.source_embedding(is_copied.long())
        inputs: Tensor = torch.where(is_copied[..., None], copied_nodes, words) + self.dropout(self.step_norm(steps))
        return inputs

    def forward(self, states: Tensor, previous_ids: Tensor, keys: Tensor, is_copyable: Tensor) -> Tensor:
        """Map decoder `states` [batch, step, hidden] to logits [batch, step, vocabulary_size + node]."""
        _, node_count, hidden_size = keys.shape
        copy_logits = self.query_projection(states) @ keys.mT / hidden_size**0.5
        if self.order_bias:
            previous_nodes = previous_ids[..., None] - self.vocabulary_size  # negative after a vocabulary word
            offsets = torch.arange(node_count, device=keys.device) - previous_nodes
            buckets = (offsets + 1).clamp(0, _OFFSET_BUCKET_COUNT - 1)
            copy_logits = copy_logits + self.order_bias(states).gather(2, buckets) * (previous_nodes >= 0)
        word_logits = self.vocabulary_layer(states)
        return torch.cat([word_logits, copy_logits.masked_fill(~is_copyable[:, None], _MASKED_LOGIT)], 2).float()


class SceneGateNetwork(nn.Module):
    head_table: Tensor  # [relation, head]

    def __init__(self, settings: SceneGateSettings, config: SceneGateConfig) -> None:
        super().__init__()
        hidden_size, dropout = settings.width, settings.dropout
        self.max_steps = settings.answer_words
        self.question_embedding = QuestionEmbedding(settings, config)
        self.node_embedding = NodeEmbedding(settings, config)
        self.question_sa = TransformerStack(settings.sa_layers, hidden_size, dropout)
        self.scene_sa = TransformerStack(settings.sa_layers, hidden_size, dropout)
        self.ga = TransformerStack(settings.ga_layers, hidden_size, dropout)
        self.pra = TransformerStack(settings.pra_layers, hidden_size, dropout)
        self.sra = TransformerStack(settings.sra_layers, hidden_size, dropout)
        self.mmt = TransformerStack(settings.mmt_layers, hidden_size, dropout)
        self.pointer = PointerHead(settings, len(config.answer_vocabulary))
        self.register_buffer("head_table", torch.from_numpy(build_head_table(settings.kappa)), persistent=False)

    def encode_batch(self, batch: SceneGateBatch) -> DecoderState:
        question_mask, node_mask = batch.question_mask, batch.node_types != PADDING_NODE
        node_embeddings, graph_embeddings = self.node_embedding(batch)
        question_states, _ = self.question_sa(self.question_embedding(batch), question_mask)
        node_states, sa_cache = self.scene_sa(node_embeddings, node_mask)
        node_states, ga_cache = self.ga(node_states, question_mask, memory=question_states)

        # From here on, the sequence consists of the question, the nodes and, with SRA, the nodes of the scene graph.
        states, key_mask = torch.cat([question_states, node_states], 1), torch.cat([question_mask, node_mask], 1)
        states, pra_cache = self.pra(states, key_mask, attention_mask=self.build_positional_mask(batch))
        if self.sra.layers:
            graph_mask = self.build_relation_mask(batch.scene_graph)
            graph_states, _ = self.sra(graph_embeddings, node_mask, attention_mask=graph_mask)
            states, key_mask = torch.cat([states, graph_states], 1), torch.cat([key_mask, node_mask], 1)
        states, mmt_cache = self.mmt(states, key_mask)
        token_count, node_count = question_mask.shape[1], node_mask.shape[1]
        return DecoderState(
            node_embeddings=node_embeddings,
            pointer_keys=self.pointer.key_projection(states[:, token_count : token_count + node_count]),
            is_copyable=(batch.node_types == OCR_NODE) | (batch.node_types == KB_NODE),
            caches=[sa_cache, ga_cache, pra_cache, mmt_cache],
        )

    def decode_steps(self, decoder_state: DecoderState, previous_ids: Tensor) -> Tensor:
        """Return logits [batch, step, output id], given the output before each step, `previous_ids` [batch, step].

        Training passes all steps at once, and generation one step at a time.
        """
        states = self.pointer.embed_outputs(previous_ids, decoder_state.node_embeddings, decoder_state.step)
        decoder_state.step += previous_ids.shape[1]
        for cache in decoder_state.caches:
            states = cache.decode_steps(states)
        logits: Tensor = self.pointer(states, previous_ids, decoder_state.pointer_keys, decoder_state.is_copyable)
        return logits

    def generate_output_ids(self, batch: SceneGateBatch) -> list[list[int]]:
        """Decode greedily until every answer has ended. The results exclude `START_ID` and `END_ID`."""
        decoder_state = self.encode_batch(batch)
        ids_by_step = [torch.full_like(batch.node_types[:, :1], START_ID)]
        has_ended = torch.zeros_like(ids_by_step[0], dtype=torch.bool)
        while decoder_state.step < self.max_steps and not has_ended.all():
            ids_by_step.append(self.decode_steps(decoder_state, ids_by_step[-1]).argmax(2))
            has_ended |= ids_by_step[-1] == END_ID
        sequences = torch.cat(ids_by_step[1:], 1).tolist()
        return [ids[: ids.index(END_ID)] if END_ID in ids else ids for ids in sequences]

    def build_relation_mask(self, relations: Tensor) -> Tensor:
        """Map `relations` [batch, node, node] to an attention mask [batch, head, node, node]."""
        return self.head_table[relations.long()].permute(0, 3, 1, 2).contiguous()

    def build_positional_mask(self, batch: SceneGateBatch) -> Tensor:
        """Return PRA's attention mask [batch, head, token + node, token + node].

        A node attends to the entire question and along the positional graph. A question token attends to nothing.
        """
        node_to_node = self.build_relation_mask(batch.positional_graph)
        node_to_question = batch.question_mask[:, None, None].expand(*node_to_node.shape[:3], -1)
        token_count = batch.question_mask.shape[1]
        return pad(torch.cat([node_to_question, node_to_node], 3), (0, 0, token_count, 0))
