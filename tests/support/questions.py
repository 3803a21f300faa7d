"""Generate questions from templates that a test defines."""

import json

from tests.support.results import read_rows


def generate_all_questions(dataset, *relations):
    """Generate every valid `ask` question on `relations`, without yes/no questions, quotas or downsampling."""
    templates = ({"id": relation, "ask": relation, "wordings": f"What is its {relation}?"} for relation in relations)
    generate_questions(dataset, *templates, per_image=99, thin=False)


def generate_questions(dataset, *templates, **options):
    """Generate questions from `templates`, which are dicts. Return the rows, each with its anchor's `label`."""
    path = dataset.path.parent / "test_templates.yaml"
    path.write_text(json.dumps([{"id": f"t{index}", **template} for index, template in enumerate(templates)]))
    dataset.questions(templates=path, **options)
    labels = {row["entity_id"]: row["label"] for row in read_rows(dataset, "entities")}
    return [row | {"label": labels[row["anchor_id"]]} for row in read_rows(dataset, "questions")]
