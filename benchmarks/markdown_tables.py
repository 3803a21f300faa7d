"""Print Markdown tables row by row, so that a long benchmark shows each result as soon as it is available."""

from collections.abc import Iterable


def print_header(*column_names: object) -> None:
    print()
    print_row(column_names)
    print_row(["---"] * len(column_names))


def print_row(cells: Iterable[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
