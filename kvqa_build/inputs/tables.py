"""Read a user's table from delimited text, a workbook, JSON Lines, a JSON array or Parquet. Every cell is text."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kvqa_build.errors import InputError, KvqaError, NoHeaderError, format_suggestion
from kvqa_build.inputs.delimited import Row, TableSource, read_delimited_text
from kvqa_build.inputs.records import read_records
from kvqa_build.inputs.streams import get_file_format
from kvqa_build.inputs.workbooks import WORKBOOK_SUFFIXES, read_worksheets

_MAX_HEADER_ROW = 30  # allows a title and notes above the header


@dataclass(frozen=True)
class TextTable:
    header: Sequence[str]
    rows: Iterator[Row]
    notes: Sequence[str] = ()  # about the parts of the file that `rows` omits
    renamed_columns: Collection[str] = ()  # the canonical names under `--column` that matched a column

    @property
    def column_keys(self) -> list[str]:
        return [normalize_column_name(name) for name in self.header]

    def find_column_indices(self, names: Sequence[str]) -> list[int]:
        """Return the index of each of `names` that the table has, in the order of `names`."""
        column_keys = self.column_keys
        requested_keys = dict.fromkeys(map(normalize_column_name, names))
        return [column_keys.index(key) for key in requested_keys if key in column_keys]


class _HeaderCandidate(NamedTuple):
    source: TableSource
    line_number: int
    cells: list[str]
    match_count: int


def normalize_column_name(name: str) -> str:
    """Ignore case and punctuation, so that `IMDb ID`, `imdbId` and `imdb_id` are equal."""
    return re.sub(r"[\W_]", "", name).casefold()


def read_table(
    path: Path, known_columns: Collection[str], renames: Mapping[str, str], headerless_columns: Sequence[str] = ()
) -> TextTable:
    """Read a table that has some of `known_columns`, or that has no header and exactly `headerless_columns`.

    `renames` maps a canonical column name to the name that the file may use for it.
    """
    if records := read_records(path):
        table = TextTable(*records)
    else:
        table = _read_grid(path, known_columns, renames, headerless_columns)
    table = _apply_renames(table, renames)
    known_keys = set(map(normalize_column_name, known_columns))
    if duplicate_keys := sorted(key for key in known_keys if table.column_keys.count(key) > 1):
        raise InputError(path, f"two columns are called {duplicate_keys[0]!r}; rename or remove one", "header")
    return table


def validate_renames_known(renames: Mapping[str, str], known_columns: Collection[str]) -> None:
    known_keys = set(map(normalize_column_name, known_columns))
    for canonical_name, source_name in renames.items():
        if normalize_column_name(canonical_name) in known_keys:
            continue
        if normalize_column_name(source_name) in known_keys:
            advice = f"did you mean {source_name}={canonical_name}?"
        else:
            advice = format_suggestion(canonical_name, known_columns)
        raise KvqaError(f"--column {canonical_name}={source_name}: unknown column {canonical_name!r}; {advice}")


def validate_renames_used(renames: Mapping[str, str], renamed_columns: Collection[str]) -> None:
    """Raise if a `--column` option had no effect, which usually means that it has a typo."""
    for canonical_name, source_name in renames.items():
        if canonical_name not in renamed_columns:
            raise KvqaError(f"--column {canonical_name}={source_name}: no input table has a column {source_name!r}")


def _read_grid(
    path: Path, known_columns: Collection[str], renames: Mapping[str, str], headerless_columns: Sequence[str]
) -> TextTable:
    """Take as the header the row that matches the most known columns, under any delimiter or on any worksheet."""
    is_workbook = get_file_format(path) in WORKBOOK_SUFFIXES
    sources: Sequence[TableSource] = read_worksheets(path) if is_workbook else read_delimited_text(path)
    known_keys = set(map(normalize_column_name, (*known_columns, *renames.values())))
    candidates = [
        _HeaderCandidate(source, line_number, cells, len(known_keys.intersection(map(normalize_column_name, cells))))
        for source in sources
        for line_number, cells in islice(source.preview_rows(), _MAX_HEADER_ROW)
    ]
    max_match_count = max((candidate.match_count for candidate in candidates), default=0)
    # A single match may be a data cell, because a book can be called "Title".
    if max_match_count < 2 and (source := _find_headerless_source(sources, len(headerless_columns))):
        return TextTable(headerless_columns, source.read_rows(headerless_columns, 0), _list_unread(source, sources))
    if not max_match_count:
        cause = f"the header has none of these columns: {', '.join(dict.fromkeys(known_columns))}"
        raise NoHeaderError(path, f"{cause}; map your column names with --column NAME=YOURS", "line 1")
    best_candidates = [candidate for candidate in candidates if candidate.match_count == max_match_count]
    if len(worksheet_names := sorted({candidate.source.worksheet_name for candidate in best_candidates})) > 1:
        cause = f"the worksheets {' and '.join(map(repr, worksheet_names))} each contain a matching table"
        raise InputError(path, f"{cause}; save each one as a separate file")
    source, header_line, header, _ = best_candidates[0]
    while not header[-1].strip():
        header.pop()
    notes = _list_unread(source, sources)
    if header_line > next(source.preview_rows())[0]:
        notes.append(f"The header of {path.name} is on line {header_line}. The lines above it were not read.")
    return TextTable(header, source.read_rows(header, header_line), notes)


def _find_headerless_source(sources: Sequence[TableSource], column_count: int) -> TableSource | None:
    for source in sources:
        for _, cells in islice(source.preview_rows(), 1):
            # A data row starts with an id, which contains digits. An unrecognized header does not.
            if len(cells) == column_count and re.search(r"\d", cells[0]):
                return source
    return None


def _list_unread(selected: TableSource, sources: Sequence[TableSource]) -> list[str]:
    """Return a note for each worksheet other than the selected one."""
    names = (source.worksheet_name for source in sources if source.worksheet_name != selected.worksheet_name)
    return [f"The worksheet {name!r} was not read." for name in names]


def _apply_renames(table: TextTable, renames: Mapping[str, str]) -> TextTable:
    """A renamed column replaces any column that already has the canonical name."""
    new_names = {
        index: canonical_name
        for canonical_name, source_name in renames.items()
        for index in table.find_column_indices([source_name])
    }
    replaced_indices = table.find_column_indices(list(new_names.values()))
    header = [
        new_names.get(index, "" if index in replaced_indices else name) for index, name in enumerate(table.header)
    ]
    return replace(table, header=header, renamed_columns=set(new_names.values()))
