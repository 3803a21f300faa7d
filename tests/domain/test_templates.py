import re

import pytest

from kvqa_build.domain.builtin import BUILTIN_DOMAINS, find_templates_path
from kvqa_build.domain.loader import load_domain
from kvqa_build.domain.templates import load_templates
from kvqa_build.storage.schemas import KINDS
from tests.support.yaml_errors import collect_yaml_errors


def load_movie_templates(path):
    return load_templates(path, load_domain(BUILTIN_DOMAINS["movie"]))


@pytest.mark.parametrize("domain_name", BUILTIN_DOMAINS)
def test_builtin_domain_has_twenty_templates_and_every_kind(domain_name):
    definition_path = BUILTIN_DOMAINS[domain_name]
    domain = load_domain(definition_path)
    templates = load_templates(find_templates_path(definition_path, domain_name), domain)
    assert len(templates) >= 20
    assert min(len(template.wordings) for template in templates) >= 4
    assert {template.build_program(domain).kind for template in templates} == set(KINDS)


def test_all_template_errors_are_reported_together(tmp_path):
    text = """\
- id: one
  ask: director
  wordings: ["Who directed {title}?", Who made it?]
- id: one
  ask: directer
  wordings: Who made it?
- id: three
  verify: cast
  wordings: ["Is {valeu} in it?", "Is it good?", "Is {value in it?"]
- just text
- {id: five, wordings: [What?]}
"""
    errors = collect_yaml_errors(load_movie_templates, tmp_path / "templates.yaml", text)
    expected_patterns = [
        "line 3, .*template 'one', the slot {title} is not allowed",
        "line 4, .*duplicate template id 'one'",
        "line 5, .*did you mean 'director'",
        "line 6, .*already in template 'one'",
        "line 8, .*`verify` requires 'cast' to .*no answer can be No",
        "line 9, .*the slot {valeu} is unknown; did you mean 'value'",
        "line 9, .*must contain the slot {value} exactly once",
        "line 9, .*unmatched brace",
        "line 10: expected a mapping",
        "line 11: .*exactly one of",
    ]
    for error, pattern in zip(errors, expected_patterns, strict=True):
        assert re.match(pattern, error), error


@pytest.mark.parametrize("wordings", ["- Who is #1 here?", "- Who is it?\n      - And who?", "- \u201cWho?\u201d"])
def test_wording_altered_by_yaml_syntax_is_rejected(tmp_path, wordings):
    text = f"- id: one\n  ask: director\n  wordings:\n    {wordings}"
    errors = collect_yaml_errors(load_movie_templates, tmp_path / "templates.yaml", text)
    assert "is not one sentence" in errors[0]
