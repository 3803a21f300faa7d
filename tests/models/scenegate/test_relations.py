"""Spatial relations, compared with reference implementations. The relation ids are repeated here to pin them."""

import math
from itertools import product

import numpy as np
import pytest

from kvqa_build.models.scenegate.relations import (
    build_head_table,
    build_positional_graph,
    build_scene_graph,
    compute_relations,
)

UNRELATED, SURROUNDING, INSIDE, OVERLAP, FIRST_DIRECTION, SELF = 0, 1, 2, 3, 4, 12


@pytest.fixture
def boxes():
    """Boxes on a coarse grid, so that there are shared edges, equal centers and empty boxes."""
    corners = np.sort(np.random.default_rng(0).integers(0, 9, (60, 2, 2)), 1).reshape(-1, 4) / 8
    return np.vstack([[0, 0, 1, 1], corners]).astype(np.float32)


def compute_area(box):
    left, top, right, bottom = box
    return max(right - left, 0) * max(bottom - top, 0)


def is_surrounding(outer, inner):
    return outer[0] < inner[0] and outer[1] < inner[1] and outer[2] > inner[2] and outer[3] > inner[3]


def compute_reference_relation(first, second, max_distance):
    if is_surrounding(first, second):
        return SURROUNDING
    if is_surrounding(second, first):
        return INSIDE
    intersection = compute_area([*map(max, first[:2], second[:2]), *map(min, first[2:], second[2:])])
    union = compute_area(first) + compute_area(second) - intersection
    rightward_offset = (first[0] + first[2] - second[0] - second[2]) / 2
    upward_offset = (second[1] + second[3] - first[1] - first[3]) / 2
    if (intersection and intersection / union >= 0.5) or rightward_offset == upward_offset == 0:
        return OVERLAP
    if math.hypot(rightward_offset, upward_offset) >= max_distance:
        return UNRELATED
    degrees = math.degrees(math.atan2(upward_offset, rightward_offset))
    return FIRST_DIRECTION + int((degrees + 22.5) % 360 // 45)


@pytest.mark.parametrize(
    ("build_graph", "max_distance"), [(compute_relations, math.inf), (build_positional_graph, math.hypot(0.5, 0.5))]
)
def test_relations_match_reference(boxes, build_graph, max_distance):
    box_list = boxes.tolist()
    expected = [
        [SELF if first is second else compute_reference_relation(first, second, max_distance) for second in box_list]
        for first in box_list
    ]
    assert build_graph(boxes).tolist() == expected
    assert set(np.ravel(expected)) >= set(range(1, 13))


def test_directions_are_numbered_counterclockwise_from_right():
    center, right, above = [0.4, 0.4, 0.6, 0.6], [0.7, 0.4, 0.9, 0.6], [0.4, 0.1, 0.6, 0.3]
    assert compute_relations(np.array([center, right, above])).tolist() == [[12, 8, 10], [4, 12, 11], [6, 7, 12]]


def test_scene_graph_attaches_token_to_smallest_surrounding_object(boxes):
    object_count = 25
    expected = np.diag([SELF] * len(boxes))
    expected[:object_count, :object_count] = compute_relations(boxes[:object_count])
    for token_index in range(object_count, len(boxes)):
        surrounding = [index for index in range(object_count) if is_surrounding(boxes[index], boxes[token_index])]
        parent_index = min(surrounding, key=lambda index: compute_area(boxes[index]), default=0)
        expected[token_index, parent_index] = INSIDE
        expected[parent_index, token_index] = SURROUNDING
    assert (expected[1:object_count, object_count:] == SURROUNDING).any()
    assert build_scene_graph(boxes, object_count).tolist() == expected.tolist()


@pytest.mark.parametrize("kappa", [1, 3, 5, 7])
def test_direction_head_also_attends_to_adjacent_directions(kappa):
    directions = range(FIRST_DIRECTION, SELF)
    for relation, head_relation in product(range(13), range(1, 13)):
        octant_distance = min((relation - head_relation) % 8, (head_relation - relation) % 8)
        is_adjacent = relation in directions and head_relation in directions and octant_distance <= kappa // 2
        assert build_head_table(kappa)[relation, head_relation - 1] == (relation == head_relation or is_adjacent)
