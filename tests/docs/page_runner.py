"""Run the shell and Python blocks of a page, in order and in this process."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from click.testing import CliRunner

from tests.docs.commands import CLI_GROUP, get_arguments, is_kvqa_command, split_commands
from tests.docs.markdown import extract_blocks
from tests.docs.preconditions import copy_assumed_datasets, run_setup_functions
from tests.docs.rules import SHELL_LANGUAGES, apply_substitutions, is_excluded


@dataclass
class PageRunner:
    """Runs in the current directory. `stderr` accumulates the standard error of the commands."""

    datasets_directory: Path
    get_fixture_value: Callable[[str], object]
    stderr: str = ""
    python_globals: dict = field(default_factory=dict)

    def run_page(self, page: Path) -> None:
        for block in extract_blocks(page):
            if block.language == "python":
                self._run_python(block.code)
            elif block.language in SHELL_LANGUAGES:
                for command in split_commands(block.code):
                    if not is_excluded(command):
                        self._run_command(command)

    def _run_command(self, command: str) -> None:
        assert is_kvqa_command(command), f"cannot run {command!r}: add it to EXCLUDED_COMMANDS in tests/docs/rules.py"
        copy_assumed_datasets(command, self.datasets_directory)
        command = self._prepare_code(command)
        result = CliRunner().invoke(CLI_GROUP, get_arguments(command), catch_exceptions=False)
        assert result.exit_code == 0, f"{command!r} exited with status {result.exit_code}:\n{result.output}"
        self.stderr += result.stderr

    def _run_python(self, code: str) -> None:
        """Run one statement at a time, because an input file may depend on the preceding statements."""
        copy_assumed_datasets(code, self.datasets_directory)
        for statement in ast.parse(code).body:
            source = self._prepare_code(ast.get_source_segment(code, statement))
            exec(compile(source, f"<{source}>", "exec"), self.python_globals)

    def _prepare_code(self, code: str) -> str:
        run_setup_functions(code)
        return apply_substitutions(code, self.get_fixture_value)
