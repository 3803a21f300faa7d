"""Run the command line in a subprocess."""

import subprocess
import sys


def run_cli(*arguments, **options):
    """Return the completed process, with its output as text. `options` are passed to `subprocess.run`."""
    command = [sys.executable, "-m", "kvqa_build", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)
