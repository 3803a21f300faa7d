"""Inject one defect into a valid dataset, and verify that the responsible check reports it."""

import json
import re

import pytest

DEFECT_CASES = []


def expect_finding(pattern):
    """Register a function that injects a defect. `pattern` must match `<check name>: <what>` of a finding."""

    def register_case(inject_defect):
        DEFECT_CASES.append(pytest.param(inject_defect, pattern, id=inject_defect.__name__))
        return inject_defect

    return register_case


def find_director_no(editor):
    """Return a question that asks whether someone directed the film and is answered No, and that person's id."""
    question = editor.find_question(template_id="is_directed_by", answers=["no"])
    return question, json.loads(question["program"])["entity"]


def add_denied_director_fact(editor, **overrides):
    question, denied_id = find_director_no(editor)
    fact = next(row for row in editor.facts if row["object_id"] == denied_id)
    editor.facts.append(fact | {"fact_id": "new", "subject_id": question["anchor_id"]} | overrides)


def find_train_and_test_anchors(editor):
    return [editor.get_anchor(editor.find_question(split=split)) for split in ("train", "test")]


@expect_finding("answers: answers that the KB contradicts")
def set_wrong_answer(editor):
    editor.find_question(template_id="release_year")["answers"] = ["1066"]


@expect_finding("answers: answers that the KB contradicts")
def remove_one_of_two_answers(editor):
    question = next(row for row in editor.find_questions(template_id="director") if len(row["answers"]) == 2)
    question["answers"].pop()


@expect_finding("answers: answers that the KB contradicts")
def swap_answers_of_pair(editor):
    for question in editor.find_questions(pair_id=editor.find_question(kind="compare")["pair_id"]):
        question["answers"] = ["no" if question["answers"] == ["yes"] else "yes"]


@expect_finding("answers: answers that the KB contradicts")
def add_current_fact_that_contradicts_no(editor):
    add_denied_director_fact(editor)


@expect_finding("answers: answers that cannot be derived from the KB")
def add_past_fact_that_contradicts_no(editor):
    add_denied_director_fact(editor, current=False)


@expect_finding("answers: answers that cannot be derived from the KB")
def make_denied_value_broader_than_true_value(editor):
    question, denied_id = find_director_no(editor)
    true_fact = editor.get_first_cited_fact(question)
    subclass_statement = {
        "subject_id": true_fact["object_id"],
        "relation": "subclass_of",
        "object_id": denied_id,
        "value": question["value"],
    }
    editor.facts.append(true_fact | {"fact_id": "new"} | subclass_statement)


@expect_finding("answers: answers that cannot be derived from the KB")
def base_no_on_incomplete_source(editor):
    question, _ = find_director_no(editor)
    for fact in editor.facts:
        if fact["fact_id"] in question["fact_ids"]:
            fact["sources"] = ["nsi"]


@expect_finding("answers: answers that cannot be derived from the KB")
def rename_denied_and_true_values_to_overlapping_regions(editor):
    question, denied_id = find_director_no(editor)
    editor.get_entity(editor.get_first_cited_fact(question)["object_id"])["label"] = "Scotland"
    editor.get_entity(denied_id)["label"] = "United Kingdom"


@expect_finding("tables: .* no program")
def set_wrong_answer_without_program(editor):
    editor.find_question(template_id="release_year").update(answers=["1066"], program=None)


@expect_finding("tables: .* no fact about their anchor")
def cite_facts_of_another_question(editor):
    first, second, *_ = editor.find_questions(template_id="release_year")
    first["fact_ids"] = second["fact_ids"]


@expect_finding("wording: .* does not match their wording")
def reverse_comparison_in_text(editor):
    for question in editor.find_questions(kind="compare"):
        question["question"] = question["question"].replace("before", "after")


@expect_finding("wording: .* in the anchor's name")
def put_answer_in_anchor_name(editor):
    question = editor.find_question(template_id="release_year")
    editor.get_anchor(question)["short_name"] = f"Summer of {question['answers'][0]}"


@expect_finding("balance")
def remove_one_question_of_pair(editor):
    editor.questions.remove(editor.find_question(kind="yes_no"))


@expect_finding('blind_yes_no: .* probe "text"')
def use_one_text_for_every_yes(editor):
    for question in editor.find_questions(kind="yes_no", answers=["yes"]):
        question["question"] = "Is it so?"


@expect_finding('blind_yes_no: .* probe "inverted prior"')
def balance_texts_only_across_splits(editor):
    for question in editor.find_questions(kind="yes_no"):
        is_yes, is_train = question["answers"] == ["yes"], question["split"] == "train"
        question["question"] = "Is it so?" if is_yes == is_train else "Or so?"


@expect_finding('blind_yes_no: .* probe "tokens and punctuation"')
def add_word_to_every_yes(editor):
    for question in editor.find_questions(kind="yes_no", answers=["yes"]):
        question["question"] = f"Honestly {question['question']}"


@expect_finding("blind_yes_no: .* quotation mark")
def quote_value_in_every_eighth_yes(editor):
    for question in editor.find_questions(kind="yes_no", answers=["yes"])[::8]:
        question["question"] = question["question"].replace(question["value"], f'"{question["value"]}"')


@expect_finding('blind_yes_no: .* probe "other questions on the picture"')
def add_cooccurring_question_to_every_yes(editor):
    for index, question in enumerate(editor.find_questions(kind="yes_no", answers=["yes"])):
        overrides = {
            "question_id": f"x{index}",
            "anchor_id": question["anchor_id"],
            "split": question["split"],
            "template_id": "extra",
            "question": "What is it?",
            "answers": [editor.get_anchor(question)["label"]],
        }
        editor.questions.append(editor.find_question(kind="identify") | overrides)


@expect_finding('blind_open: .* probe "text"')
def use_one_answer_for_large_template(editor):
    for question in editor.find_questions(template_id="release_year"):
        question["answers"] = ["1990"]


@expect_finding("skew")
def use_one_answer_for_small_template(editor):
    for question in editor.find_questions(template_id="series"):
        question["answers"] = ["Saga"]


@expect_finding("leakage: .* by id")
def put_anchor_in_two_splits(editor):
    editor.find_question(split="train", kind="identify")["split"] = "test"


@expect_finding("leakage: .* by id")
def share_external_id_across_splits(editor):
    train_anchor, test_anchor = find_train_and_test_anchors(editor)
    test_anchor["external_ids"] += train_anchor["external_ids"]


@expect_finding("leakage: .* by name")
def share_name_across_splits(editor):
    train_anchor, test_anchor = find_train_and_test_anchors(editor)
    test_anchor["short_name"] = "The " + train_anchor["short_name"].upper()


@expect_finding("leakage: .* by family")
def move_sequel_to_test_split(editor):
    editor.move_anchor(editor.find_question(split="train", template_id="series")["anchor_id"], "test")


@expect_finding("leakage: .* by image")
def share_image_across_splits(editor):
    for split in ("train", "test"):
        editor.find_question(split=split)["image_id"] = "same"


@expect_finding("contradictions: .* for the same anchor")
def duplicate_question_with_another_answer(editor):
    question = editor.find_question(template_id="release_year")
    editor.questions.append(question | {"question_id": "duplicate", "answers": ["1066"]})


@expect_finding("contradictions: .* with the same name")
def share_name_between_anchors_with_different_answers(editor):
    first = editor.find_question(template_id="release_year")
    second = next(
        row for row in editor.find_questions(question=first["question"]) if row["answers"] != first["answers"]
    )
    editor.get_anchor(second)["short_name"] = editor.get_anchor(first)["short_name"]


@expect_finding("diversity: .* twice")
def duplicate_question(editor):
    editor.questions.append(editor.find_question(template_id="release_year") | {"question_id": "duplicate"})


@expect_finding("tables: duplicate question ids")
def duplicate_question_id(editor):
    editor.questions[0]["question_id"] = editor.questions[1]["question_id"]


@expect_finding("tables: .* fact that is not in the KB")
def cite_unknown_fact(editor):
    editor.find_question(template_id="release_year")["fact_ids"] = ["unknown"]


@expect_finding("tables: .* no id, text, answer")
def remove_all_answers(editor):
    editor.find_question(template_id="release_year")["answers"] = []


@expect_finding("wording: .* text does not contain their slot value")
def replace_slot_value_in_text(editor):
    for question in editor.find_questions(pair_id=editor.find_question(template_id="is_directed_by")["pair_id"]):
        question["question"] = "Did Ines Marlow direct this movie?"


@expect_finding("wording: .* appears in another question")
def put_answer_in_cooccurring_question(editor):
    question = editor.find_question(template_id="director")
    cooccurring = next(row for row in editor.find_questions(anchor_id=question["anchor_id"]) if row is not question)
    cooccurring["question"] = f"What did {question['answers'][0]} make?"


@pytest.mark.parametrize(("inject_defect", "expected_pattern"), DEFECT_CASES)
def test_injected_defect_is_reported(editor, inject_defect, expected_pattern):
    inject_defect(editor)
    findings = editor.save_and_audit()
    assert any(re.match(expected_pattern, finding) for finding in findings), findings


@pytest.mark.parametrize(
    ("text", "expected_finding"),
    [
        ("Is it by Q1814021?", "a raw id"),
        ("Is it by {{value}}?", "an unfilled slot"),
        ("Is it 'new'?", "stray quotation marks"),
        ("When was this drama film film made?", "a doubled word"),
        ("When was it a action film?", "confuse the articles a and an"),
        ("When was {name} made?", "name their anchor"),
        ("Which year, {answer} or later?", "contain their answer"),
    ],
)
def test_wording_defect_in_one_question_is_reported(editor, text, expected_finding):
    question = editor.find_question(template_id="release_year")
    question["question"] = text.format(name=editor.get_anchor(question)["label"], answer=question["answers"][0])
    assert re.match(f"wording: .*{expected_finding}", editor.save_and_audit()[0])


def test_unmodified_dataset_has_no_findings(editor):
    assert editor.save_and_audit() == []
