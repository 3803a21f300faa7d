import keyword
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from kvqa_build import Dataset
from kvqa_build.cli.main import main
from kvqa_build.storage.schemas import TABLES
from tests.support.cli import run_cli
from tests.support.files import REPOSITORY

COMMANDS = {
    f"{name} {subcommand_name}".strip(): subcommand
    for name, command in main.commands.items()
    for subcommand_name, subcommand in getattr(command, "commands", {"": command}).items()
}


@pytest.mark.parametrize("name", COMMANDS)
def test_command_has_an_example_a_method_and_documented_options(name):
    help_text = CliRunner().invoke(main, [*name.split(), "--help"]).stdout
    assert re.search(rf"Example.*\n +kvqa-build {name} ", help_text)
    method_name = f"{name}_" if keyword.iskeyword(name) else name.replace(" ", "_")
    assert callable(getattr(Dataset, method_name))
    manual = "".join((REPOSITORY / "docs" / page).read_text("utf-8") for page in ("commands.md", "reference.md"))
    options = [option for parameter in COMMANDS[name].params for option in parameter.opts if option.startswith("--")]
    assert [text for text in (f"`{name}", *options) if text not in manual] == []


def test_every_column_is_documented():
    manual = (REPOSITORY / "docs/dataset.md").read_text("utf-8")
    assert [name for table in TABLES.values() for name in table.columns if f"`{name}`" not in manual] == []


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "kvqa_build", "crawl", "--help"]
    imported = set(re.findall(r"\| +(\w+)", subprocess.run(command, capture_output=True, text=True).stderr))
    assert "click" in imported
    assert not imported & {"duckdb", "pyarrow", "pandas", "rich", "torch"}


def test_stage_prints_its_counts_described_rejects_and_the_next_command(tmp_path):
    (tmp_path / "books.csv").write_text("title,year\nTides,1990\nEmbers,soon\n")
    result = run_cli("crawl", "my books", "--domain=book", "--source=catalogue=books.csv", cwd=tmp_path)
    assert result.stdout == ""
    assert re.fullmatch(
        r"crawl: 2 anchors, 2 entities, 1 facts?\n"
        r".* 1  the value cannot be parsed as an unambiguous date\n"
        r".*Next: kvqa-build questions 'my books'\n",
        result.stderr,
        re.S,
    )
