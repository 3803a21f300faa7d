"""Represent an image as a sequence of nodes (objects, then OCR tokens, then KB entries) and two graphs over them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kvqa_build.models.scenegate.kb_entries import KbEntry
from kvqa_build.models.scenegate.objects import DetectedObject
from kvqa_build.models.scenegate.relations import (
    OVERLAP,
    SELF,
    Boxes,
    RelationMatrix,
    build_positional_graph,
    build_scene_graph,
)
from kvqa_build.models.scenegate.targets import compute_text_key
from kvqa_build.ocr.words import Word

PADDING_NODE, OBJECT_NODE, OCR_NODE, KB_NODE = range(4)
LAYOUT_FEATURE_SIZE = 6


class Scene(NamedTuple):
    """The inputs that all questions about one image share."""

    texts: list[str]  # by node: the object's label, the OCR text or the KB label
    node_types: NDArray[np.int64]  # [node]
    boxes: Boxes  # [node, 4]; zeros for a KB entry
    layout_features: NDArray[np.float32]  # [OCR token, LAYOUT_FEATURE_SIZE]
    kb_entries: Sequence[KbEntry]
    scene_graph: RelationMatrix
    positional_graph: RelationMatrix

    def get_node_indices(self, node_type: int) -> list[int]:
        return np.flatnonzero(self.node_types == node_type).tolist()


def select_tallest_words(words: Sequence[Word], max_words: int) -> list[Word]:
    """Return the tallest words in reading order.

    Selecting the first words instead would lose the title of a poster, which is often at the bottom but rarely small.
    """
    words = [word for word in words if compute_text_key(word.text)]
    tallest_indices = sorted(range(len(words)), key=lambda index: -words[index].size)[:max_words]
    return [words[index] for index in sorted(tallest_indices)]


def build_scene(objects: Sequence[DetectedObject], words: Sequence[Word], kb_entries: Sequence[KbEntry] = ()) -> Scene:
    object_boxes = [detected.box for detected in objects]
    word_boxes = [(word.left, word.top, word.right, word.bottom) for word in words]
    boxes = np.array(object_boxes + word_boxes, np.float32)
    scene_graph = np.pad(build_scene_graph(boxes, len(objects)), (0, len(kb_entries)))
    positional_graph = np.pad(build_positional_graph(boxes), (0, len(kb_entries)))

    # A KB entry has no box. In the scene graph, it overlaps the OCR tokens that are part of its anchor's name.
    word_keys = {node_index: compute_text_key(word.text) for node_index, word in enumerate(words, len(objects))}
    anchor_keys = {entry.anchor: compute_text_key(entry.text) for entry in kb_entries if not entry.path}
    for entry_index, entry in enumerate(kb_entries, len(boxes)):
        name_indices = [node_index for node_index, key in word_keys.items() if key in anchor_keys[entry.anchor]]
        scene_graph[entry_index, name_indices] = scene_graph[name_indices, entry_index] = OVERLAP
        scene_graph[entry_index, entry_index] = positional_graph[entry_index, entry_index] = SELF
    return Scene(
        texts=[
            *(detected.label for detected in objects),
            *(word.text for word in words),
            *(entry.text for entry in kb_entries),
        ],
        node_types=np.repeat([OBJECT_NODE, OCR_NODE, KB_NODE], [len(objects), len(words), len(kb_entries)]),
        boxes=np.pad(boxes, ((0, len(kb_entries)), (0, 0))),
        layout_features=_compute_layout_features(words),
        kb_entries=kb_entries,
        scene_graph=scene_graph,
        positional_graph=positional_graph,
    )


def _compute_layout_features(words: Sequence[Word]) -> NDArray[np.float32]:
    # A sentinel at each end gives every word a previous and a next word.
    sizes = np.array([0, *(word.size for word in words), 0]).clip(1e-6)
    lines = np.array([-1, *(word.line for word in words), -1])
    size_ratios = np.minimum(sizes[1:], sizes[:-1]) / np.maximum(sizes[1:], sizes[:-1])
    is_same_line = lines[1:] == lines[:-1]
    columns = [
        sizes[1:-1] / sizes.max(),  # relative to the largest word
        size_ratios[:-1],  # with the previous word
        size_ratios[1:],  # with the next word
        is_same_line[:-1],  # as the previous word
        is_same_line[1:],  # as the next word
        np.array([word.confidence for word in words]),
    ]
    return np.column_stack(columns).astype(np.float32)
