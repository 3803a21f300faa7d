"""The 12 spatial relations between bounding boxes. Element [i, j] of a relation matrix means "box i is ... box j"."""

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[np.float32]  # [box, 4]: left, top, right and bottom, as fractions of the image size
RelationMatrix = NDArray[np.int8]  # [box, box]

UNRELATED, SURROUNDING, INSIDE, OVERLAP = range(4)
DIRECTIONS = range(4, 12)  # counterclockwise: right of, above and right of, above, and so on
SELF = 12
HEAD_COUNT = 12  # one attention head for each relation except `UNRELATED`
_MAX_POSITIONAL_DISTANCE = 0.5 * 2**0.5  # half of the image's diagonal


def compute_relations(boxes: Boxes, max_distance: float = np.inf) -> RelationMatrix:
    """Two boxes whose centers are at least `max_distance` apart are `UNRELATED`, instead of having a direction."""
    top_lefts, bottom_rights, areas = boxes[:, :2], boxes[:, 2:], _compute_areas(boxes)
    surrounds = ((top_lefts[:, None] < top_lefts) & (bottom_rights[:, None] > bottom_rights)).all(2)
    overlap_sizes = np.minimum(bottom_rights[:, None], bottom_rights) - np.maximum(top_lefts[:, None], top_lefts)
    intersections = overlap_sizes.clip(0).prod(2)
    unions = areas[:, None] + areas - intersections
    centers = (top_lefts + bottom_rights) / 2
    x_offsets, y_offsets = (centers[:, None] - centers).transpose(2, 0, 1)
    distances = np.hypot(x_offsets, y_offsets)
    overlaps = ((intersections > 0) & (2 * intersections >= unions)) | (distances == 0)  # IoU >= 0.5, or same center
    octants = np.floor(np.arctan2(-y_offsets, x_offsets) * 4 / np.pi + 0.5) % len(DIRECTIONS)
    relations = np.select(
        [np.eye(len(boxes), dtype=bool), surrounds, surrounds.T, overlaps, distances >= max_distance],
        [SELF, SURROUNDING, INSIDE, OVERLAP, UNRELATED],
        default=DIRECTIONS.start + octants,
    )
    return relations.astype(np.int8)


def build_positional_graph(boxes: Boxes) -> RelationMatrix:
    return compute_relations(boxes, _MAX_POSITIONAL_DISTANCE)


def build_scene_graph(boxes: Boxes, object_count: int) -> RelationMatrix:
    """Relate all objects to each other, and each OCR token only to the smallest object that surrounds it.

    The first `object_count` boxes are objects, starting with the entire image. The remaining boxes are OCR tokens.
    """
    relations = compute_relations(boxes)
    is_inside_object = relations[object_count:, :object_count] == INSIDE
    parent_indices = np.where(is_inside_object, _compute_areas(boxes[:object_count]), np.inf).argmin(1)
    token_indices = np.arange(object_count, len(boxes))
    relations[object_count:] = relations[:, object_count:] = UNRELATED
    relations[token_indices, parent_indices] = INSIDE
    relations[parent_indices, token_indices] = SURROUNDING
    relations[token_indices, token_indices] = SELF
    return relations


def build_head_table(kappa: int) -> NDArray[np.bool_]:
    """Return [relation, head]: whether the head may attend along the relation.

    Head h has relation h + 1. If that is a direction, the head also has the adjacent directions, `kappa` in total.
    """
    table = np.eye(HEAD_COUNT + 1, HEAD_COUNT, -1, dtype=np.bool_)
    direction_heads = np.array(DIRECTIONS) - 1
    for shift in range(-(kappa // 2), kappa // 2 + 1):
        table[np.roll(DIRECTIONS, shift), direction_heads] = True
    return table


def _compute_areas(boxes: Boxes) -> NDArray[np.float32]:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
