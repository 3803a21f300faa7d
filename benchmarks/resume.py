"""The `resume` part of `benchmarks.run`: time the rerun of a dump crawl that was killed before it finished."""

import filecmp
import json
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.markdown_tables import print_header, print_row
from benchmarks.measuring import (
    REPEAT_COUNT,
    DatasetCall,
    generate_input,
    make_reset_setup,
    measure_command,
    reset_directory,
)
from kvqa_build.crawl.resume import RESUME_DIRECTORY
from kvqa_build.inputs.streams import read_blocks

_KILL_AT_FRACTION = 0.8  # of the dump's decompressed bytes


def benchmark_resume() -> None:
    print_header("Dump of 200,000 entities", "Complete crawl (s)", "Rerun (s)", "Rerun / complete crawl")
    single_member_path = generate_input("dump-200000.json.gz", inputs.write_dump, 200_000)
    multi_member_path = generate_input(
        "members-200000.json.gz", inputs.write_multi_member_dump, Path(single_member_path)
    )
    kill_at_bytes = _KILL_AT_FRACTION * sum(map(len, read_blocks(Path(single_member_path))))
    for label, dump_path in (
        ("gzip in members of 32 MB", multi_member_path),
        ("gzip in one member", single_member_path),
    ):
        complete_command, resumed_command = (
            DatasetCall("crawl", directory, domain="movie", sources=f"wikidata-dump={dump_path}").cli_command
            for directory in ("complete", "resumed")
        )
        complete_seconds = measure_command(complete_command, make_reset_setup("complete"), REPEAT_COUNT).seconds
        interrupt = partial(_interrupt_crawl, resumed_command, "resumed", kill_at_bytes)
        resumed_seconds = measure_command(resumed_command, interrupt, REPEAT_COUNT).seconds
        for path in Path("complete").rglob("*.parquet"):
            if not filecmp.cmp(path, "resumed" / path.relative_to("complete"), shallow=False):
                sys.exit(f"{label}: {path} differs from the table that the resumed crawl wrote")
        ratio = resumed_seconds / complete_seconds
        print_row([label, f"{complete_seconds:.2f}", f"{resumed_seconds:.2f}", f"{ratio:.0%}"])


def _count_scanned_bytes(directory: Path) -> int:
    records = (path.read_bytes() for path in directory.glob(f"{RESUME_DIRECTORY}/scan-*/*.json"))
    return max((json.loads(record)["end"] for record in records if record), default=0)


def _interrupt_crawl(command: str, directory: str, kill_at_bytes: float) -> None:
    """Start `command` on an empty `directory`, and kill it once it has scanned `kill_at_bytes` of the dump."""
    reset_directory(directory)
    with subprocess.Popen(f"exec {command}", shell=True, stderr=subprocess.DEVNULL) as process:
        while _count_scanned_bytes(Path(directory)) < kill_at_bytes:
            if process.poll() is not None:
                sys.exit("the crawl ended before it could be killed")
            time.sleep(0.02)
        process.kill()
    time.sleep(1)  # Wait for its worker processes to exit.
