import pytest

from kvqa_build import KvqaError
from kvqa_build.domain.loader import load_domain
from tests.support.yaml_errors import collect_yaml_errors


def test_all_definition_errors_are_reported_together(tmp_path):
    text = """\
name: game
relations:
  maker: {object: company, singel: true}
  year: {literal: year}
  year2: {object: company, literal: date}
name: x
sources:
  wikidata:
    classes: [7889]
    relations: {makers: P178}
families: [year2, series]
name_suffixes: {company: ['(?=x)']}
"""
    errors = collect_yaml_errors(load_domain, tmp_path / "game.yaml", text)
    expected_prefixes = [
        "line 1, anchor: this required key is missing",
        "line 3, relations.maker.singel: unknown key; did you mean 'single'?",
        "line 4, relations.year.literal: unknown value 'year'; choose from date, quantity, text",
        "line 5, relations.year2: set exactly one of `object`",
        "line 6, name: duplicate key",
        "line 9, sources.wikidata.classes: expected a Wikidata item id such as Q11424, got '7889'",
        "line 10, sources.wikidata.relations.makers: 'makers' is not declared under the top-level key `relations`; "
        "did you mean 'maker'?",
        "line 11, families.year2: 'year2' is not a relation between entities",
        "line 11, families.series: 'series' is not a relation between entities",
        "line 12, name_suffixes.company: is not a valid RE2 regular expression",
    ]
    assert [error[: len(prefix)] for error, prefix in zip(errors, expected_prefixes, strict=True)] == expected_prefixes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: [a\nanchor: b\n", "line 2: is not valid YAML"),
        ("# nothing\n", "the file is empty"),
        ("- a\n", "expected a mapping"),
        ("name: !!python/object/apply:os.getcwd []\nanchor: a\n", "name: expected a single value"),
    ],
)
def test_file_that_is_not_a_definition_is_rejected(tmp_path, text, message):
    assert message in "\n".join(collect_yaml_errors(load_domain, tmp_path / "game.yaml", text))


@pytest.mark.parametrize(
    ("text", "message"),
    [("- a\n" * 600_000, "more than 2,000,000"), ("[" * 100_000, "not valid YAML")],
    ids=["long", "deep"],
)
def test_oversized_file_gets_a_short_error_message(dataset, tmp_path, text, message):
    (tmp_path / "domain.yaml").write_text(text)
    with pytest.raises(KvqaError, match=message) as raised:
        dataset.crawl(tmp_path / "domain.yaml", "catalogue=none.csv")
    assert len(str(raised.value)) < 600


@pytest.mark.parametrize(
    ("section", "expected_key_path"),
    [
        ("exclusive: {maker: {rules_out: {}}}\nsources: {catalogue: {name: title}}", "exclusive.maker.groups"),
        ("exclusive: {maker: {groups: {}}}\nsources: {catalogue: {name: title}}", "exclusive.maker.rules_out"),
        ("sources: {openlibrary: {ignored: fiction}}", "sources.openlibrary.relations"),
    ],
)
def test_missing_required_mapping_is_reported(tmp_path, section, expected_key_path):
    text = f"name: game\nanchor: game\nrelations: {{maker: {{object: company}}}}\n{section}\n"
    errors = collect_yaml_errors(load_domain, tmp_path / "game.yaml", text)
    assert errors == [f"line 4, {expected_key_path}: this required key is missing"]
