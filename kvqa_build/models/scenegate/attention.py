"""The transformer layers of SceneGATE's attention modules, which differ only in their masks.

An attention mask is a Boolean tensor that broadcasts to [batch, head, query, key]. True allows attention.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import pad, scaled_dot_product_attention

from kvqa_build.models.scenegate.relations import HEAD_COUNT

# cuDNN's backend is excluded because it builds a new plan for each input shape, and nearly every batch has a new shape.
_ATTENTION_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def compute_attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """Return [batch, head, query, head_size]. A query that may attend to no key gets zeros.

    The backends handle fully masked rows differently, so such rows are unmasked for the call and zeroed afterwards.
    """
    is_fully_masked = ~mask.any(-1, keepdim=True)
    with sdpa_kernel(_ATTENTION_BACKENDS):
        attended = scaled_dot_product_attention(queries, keys, values, mask | is_fully_masked)
    return attended.masked_fill(is_fully_masked, 0)


class TransformerLayer(nn.Module):
    def __init__(self, hidden_size: int, dropout: float) -> None:
        super().__init__()
        self.query_projection = nn.Linear(hidden_size, hidden_size)
        self.key_value_projection = nn.Linear(hidden_size, 2 * hidden_size)
        self.output_projection = nn.Linear(hidden_size, hidden_size)
        self.feed_forward = nn.Sequential(
            nn.Linear(hidden_size, 4 * hidden_size), nn.GELU(), nn.Linear(4 * hidden_size, hidden_size)
        )
        self.attention_norm = nn.LayerNorm(hidden_size)
        self.feed_forward_norm = nn.LayerNorm(hidden_size)
        self.dropout = nn.Dropout(dropout)

    def project_keys_values(self, states: Tensor) -> Tensor:
        """Map `states` [batch, key, hidden] to the keys and values [2, batch, head, key, head_size]."""
        projected: Tensor = self.key_value_projection(states).unflatten(2, (2, HEAD_COUNT, -1))
        return projected.permute(2, 0, 3, 1, 4)

    def forward(self, states: Tensor, keys_values: Tensor, mask: Tensor) -> Tensor:
        """Update `states` [batch, query, hidden] by attending to `keys_values`, from `project_keys_values`."""
        queries = self.query_projection(states).unflatten(2, (HEAD_COUNT, -1)).transpose(1, 2)
        keys, values = keys_values
        attended = compute_attention(queries, keys, values, mask).transpose(1, 2).flatten(2)
        states = self.attention_norm(states + self.dropout(self.output_projection(attended)))
        outputs: Tensor = self.feed_forward_norm(states + self.dropout(self.feed_forward(states)))
        return outputs


@dataclass
class KeyValueCache:
    """The keys and values of a `TransformerStack`.

    No input position attends to the decoder, so the keys and values of the inputs are valid for every decoding step.
    """

    layers: list[TransformerLayer]
    keys_values: list[Tensor]  # by layer
    key_mask: Tensor  # [batch, key]: false for padding
    is_cross_attention: bool

    def decode_steps(self, states: Tensor) -> Tensor:
        """Apply the layers to the next decoder positions, `states` [batch, step, hidden].

        With self-attention, these positions are appended to the cache, so that later steps can attend to them.
        """
        step_count, cached_count = states.shape[1], self.key_mask.shape[1]
        if not self.is_cross_attention:
            self.key_mask = pad(self.key_mask, (0, step_count), value=True)
        mask = self.key_mask[:, None, None]
        if step_count > 1:  # A step must not attend to later steps.
            mask = mask.expand(-1, -1, step_count, -1).tril(cached_count)
        for index, layer in enumerate(self.layers):
            if not self.is_cross_attention:
                self.keys_values[index] = torch.cat([self.keys_values[index], layer.project_keys_values(states)], 3)
            states = layer(states, self.keys_values[index], mask)
        return states


class TransformerStack(nn.Module):
    def __init__(self, layer_count: int, hidden_size: int, dropout: float) -> None:
        super().__init__()
        # `ModuleList` registers the parameters, but loses the type of its items, so the plain list is kept too.
        self.layers = [TransformerLayer(hidden_size, dropout) for _ in range(layer_count)]
        self.layer_modules = nn.ModuleList(self.layers)

    def forward(
        self, states: Tensor, key_mask: Tensor, *, attention_mask: Tensor | None = None, memory: Tensor | None = None
    ) -> tuple[Tensor, KeyValueCache]:
        """Return the updated `states` [batch, query, hidden], and the cache for the decoder.

        The states attend to `memory` [batch, key, hidden] if it is given, and otherwise to themselves. `key_mask`
        [batch, key] is false for padding. `attention_mask` replaces it here, but not in the cache.
        """
        mask = key_mask[:, None, None] if attention_mask is None else attention_mask
        keys_values = []
        for layer in self.layers:
            keys_values.append(layer.project_keys_values(states if memory is None else memory))
            states = layer(states, keys_values[-1], mask)
        return states, KeyValueCache(self.layers, keys_values, key_mask, is_cross_attention=memory is not None)
