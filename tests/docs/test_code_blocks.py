"""Every command and Python block of the documentation runs, or is excluded in rules.py and still parses."""

import shutil
from pathlib import Path

import click
import pytest

from kvqa_build import Dataset
from tests.docs.commands import is_kvqa_command, parse_command, split_commands
from tests.docs.markdown import DOCS_ROOT, extract_blocks, extract_code_spans, get_page_name, list_pages
from tests.docs.rules import DATA_LANGUAGES, SHELL_LANGUAGES
from tests.support.invariants import assert_dataset_invariants
from tests.support.results import read_anchors, read_fact_values

TUTORIAL = DOCS_ROOT / "docs/tutorial.md"
RUNNABLE_LANGUAGES = {"python", *SHELL_LANGUAGES}
RUNNABLE_PAGES = [
    page
    for page in list_pages()
    if page != TUTORIAL and any(block.language in RUNNABLE_LANGUAGES for block in extract_blocks(page))
]


@pytest.mark.parametrize("page", RUNNABLE_PAGES, ids=get_page_name)
def test_page_runs_with_exit_status_zero(page, page_runner):
    page_runner.run_page(page)


def test_tutorial_builds_the_documented_datasets(page_runner):
    yaml_blocks = [block for block in extract_blocks(TUTORIAL) if block.language == "yaml"]
    for name, block in zip(("game.yaml", "templates.yaml"), yaml_blocks, strict=True):
        Path(name).write_text(block.code, "utf-8")
    shutil.copy(DOCS_ROOT / "docs/games.csv", "games.csv")

    page_runner.run_page(TUTORIAL)

    assert "100%  developer" in page_runner.stderr
    assert_dataset_invariants(Dataset("games"))
    assert len(read_anchors(Dataset("listed"))) == 30
    assert read_fact_values(Dataset("listed"), "release_date")["Doom"] == ["1993"]


def test_every_block_has_a_known_language():
    known_languages = RUNNABLE_LANGUAGES | DATA_LANGUAGES
    unknown_blocks = [
        (get_page_name(page), block)
        for page in list_pages()
        for block in extract_blocks(page)
        if block.language not in known_languages
    ]
    assert not unknown_blocks, f"the language of a code block must be one of {sorted(known_languages)}"


def test_commands_in_blocks_parse():
    """This includes the excluded commands, and the --help examples in the `text` blocks of the reference."""
    commands = [
        command
        for page in list_pages()
        for block in extract_blocks(page)
        if block.language in SHELL_LANGUAGES or block.code.startswith("Example")
        for command in split_commands(block.code)
    ]
    assert find_usage_errors(commands) == {}


def test_commands_in_code_spans_parse():
    """Prose may name a command without its required parameters."""
    errors = find_usage_errors([span for page in list_pages() for span in extract_code_spans(page)])
    assert {span: error for span, error in errors.items() if not isinstance(error, click.MissingParameter)} == {}


def find_usage_errors(commands: list[str]) -> dict[str, click.UsageError]:
    kvqa_commands = list(filter(is_kvqa_command, commands))
    assert kvqa_commands, f"no kvqa-build command was extracted from the pages in {DOCS_ROOT}"
    errors = {}
    for command in kvqa_commands:
        try:
            parse_command(command)
        except click.UsageError as error:
            errors[command] = error
    return errors
