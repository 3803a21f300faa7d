"""The invariants of any generated dataset, checked in plain Python and independently of the product's SQL."""

import json
from collections import Counter, defaultdict

from tests.support.results import read_rows


class _FactIndex:
    def __init__(self, dataset):
        self.facts_by_id = {fact["fact_id"]: fact for fact in read_rows(dataset, "facts")}
        self.labels = {row["entity_id"]: row["label"] for row in read_rows(dataset, "entities")}
        self._facts_by_subject_and_relation = defaultdict(list)
        for fact in self.facts_by_id.values():
            self._facts_by_subject_and_relation[fact["subject_id"], fact["relation"]].append(fact)

    def get_all_values(self, subject_id, relation):
        """Return the current, past and outranked values."""
        return {_format_value(fact) for fact in self._facts_by_subject_and_relation[subject_id, relation]}

    def get_current_values(self, subject_id, path):
        """Return the current values at the end of `path`, or the earliest year. Earlier hops must have one value."""
        facts = [fact for fact in self._facts_by_subject_and_relation[subject_id, path[0]] if fact["current"]]
        if len(path) > 1:
            (fact,) = facts
            return self.get_current_values(fact["object_id"], path[1:])
        values = sorted({_format_value(fact) for fact in facts})
        return [min(values, key=int)] if facts and facts[0]["datatype"] == "date" else values


def _format_value(fact):
    return fact["value"][:4].lstrip("0") if fact["datatype"] == "date" else fact["value"]


def _assert_answers_match_facts(question, fact_index):
    anchor_id, kind, relation = question["anchor_id"], question["kind"], question["relation"]
    if kind == "identify":
        assert question["answers"] == [fact_index.labels[anchor_id]]
        return
    assert anchor_id in {fact_index.facts_by_id[fact_id]["subject_id"] for fact_id in question["fact_ids"]}
    true_values = fact_index.get_current_values(anchor_id, relation.split("/"))
    is_yes = question["answers"] == ["yes"]
    if kind == "yes_no" and is_yes:
        assert question["value"] in true_values
    elif kind == "yes_no":
        assert question["value"] not in fact_index.get_all_values(anchor_id, relation)
    elif kind == "compare":
        program = json.loads(question["program"])
        reference_value = question["value"]
        if "entity" in program:
            (reference_value,) = fact_index.get_current_values(program["entity"], program["path"])
        difference = float(true_values[0]) - float(reference_value)
        assert difference != 0
        assert is_yes == ((difference < 0) == (program["direction"] == "below"))
    elif kind == "count":
        assert question["answers"] == [str(len(true_values))]
    else:
        assert question["answers"] == true_values


def assert_dataset_invariants(dataset):
    """Assert that no group spans splits, that answers match the KB, and that Yes and No are balanced in each split."""
    assignment = read_rows(dataset, "splits")
    split_by_anchor = {row["anchor_id"]: row["split"] for row in assignment}
    assert len({(row["group_id"], row["split"]) for row in assignment}) == len({row["group_id"] for row in assignment})

    questions = read_rows(dataset, "questions")
    assert len({row["question_id"] for row in questions}) == len(questions) > 0
    for split in ("train", "validation", "test"):
        assert read_rows(dataset, split) == [row for row in questions if split_by_anchor[row["anchor_id"]] == split]

    fact_index, yes_minus_no, pair_sizes = _FactIndex(dataset), Counter(), Counter()
    for row in questions:
        _assert_answers_match_facts(row, fact_index)
        if row["kind"] in ("yes_no", "compare"):
            yes_minus_no[split_by_anchor[row["anchor_id"]], row["question"]] += 1 if row["answers"] == ["yes"] else -1
            pair_sizes[row["pair_id"], row["question"], row["wording_id"]] += 1
    assert set(yes_minus_no.values()) == {0}
    assert set(pair_sizes.values()) == {2}
