"""Read the file given with `--anchors`, which lists ids or names, either one per line or in a table."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kvqa_build.crawl.anchors.tables import ACTIVE_ENTRIES, ANCHOR_ENTRIES
from kvqa_build.domain.schema import CatalogueMapping, Domain
from kvqa_build.engine.database import Database
from kvqa_build.errors import InputError, NoHeaderError
from kvqa_build.inputs.csv_writer import unescape_formula
from kvqa_build.inputs.id_columns import IdColumnResolver, IdColumns
from kvqa_build.inputs.identifiers import extract_ids
from kvqa_build.inputs.records import JSON_SUFFIXES, read_json_records
from kvqa_build.inputs.streams import get_file_format, read_text
from kvqa_build.inputs.tables import TextTable, read_table
from kvqa_build.inputs.workbooks import WORKBOOK_SUFFIXES, read_worksheets

CANDIDATE_COLUMN = "candidate_id"  # identifies an anchors-to-check.csv that the user has edited and passed back

_DEFAULT_NAME_COLUMNS = ("name", "title", "label", "item_label")
_MIN_ID_LENGTH_IN_NAME_COLUMN = 5  # A shorter text, such as the brand Q8, is a name.
_CHECK_MARKS = ("x", "y", "yes", "✓", "✔")
# Text that looks like an ISBN, or like one that a spreadsheet has converted to scientific notation.
_ISBN_LIKE_TEXT = re.compile(r"(?:\d-?){9,12}[\dXx]|\d[.,]\d+[Ee]\+?\d+")
_COMMENT = re.compile(r"(^|\s)#+(\s.*|$)")


class AnchorEntry(NamedTuple):
    """One entry of the anchor list. It is resolved by its name only if it has no `id_text`."""

    name: str = ""
    hints: Sequence[str] = ()  # text that distinguishes namesakes, such as a year or an author
    id_text: str = ""
    external_ids: Sequence[str] = ()  # empty if `id_text` is not a valid id


@dataclass(frozen=True)
class AnchorList:
    entries: Sequence[AnchorEntry] = ()
    renamed_columns: Collection[str] = ()  # the `--column` names that matched one of its columns
    notes: Sequence[str] = ()  # about the parts of the file that were not read


def read_anchor_list(path: Path, domain: Domain, column_renames: Mapping[str, str]) -> AnchorList:
    anchor_list = _read_as_table(path, domain, column_renames)
    if anchor_list is None:
        anchor_list = AnchorList([_parse_line(line) for line in _iterate_lines(path)])
    if not anchor_list.entries:
        raise InputError(path, "lists no anchors; add names, or ids such as Q25188, tt1375666 or an ISBN")
    return anchor_list


def load_entries(db: Database, entries: Iterable[AnchorEntry]) -> None:
    """Create `ANCHOR_ENTRIES` and `ACTIVE_ENTRIES` with the distinct `entries`."""
    distinct_entries = {(entry.name, *entry.hints, entry.id_text): entry for entry in entries}.values()
    db.load_records(
        "raw_entries",
        (
            (index, entry.name or None, list(filter(None, entry.hints)), entry.id_text or None, entry.external_ids)
            for index, entry in enumerate(distinct_entries)
        ),
        entry_index="INTEGER",
        name="VARCHAR",
        hints="VARCHAR[]",
        id_text="VARCHAR",
        external_ids="VARCHAR[]",
    )
    db.create_table_as(
        ANCHOR_ENTRIES,
        """SELECT *, name || if(hints = [], '', ' (' || array_to_string(hints, '; ') || ')') AS name_with_hints,
                  coalesce(name_with_hints, id_text) AS display_text
           FROM raw_entries""",
    )
    db.drop_tables("raw_entries")
    db.create_table_as(ACTIVE_ENTRIES, "FROM anchor_entries")


def list_known_columns(domain: Domain) -> list[str]:
    """Return the column names that are recognized in a catalogue or in an anchor list."""
    catalogue = domain.sources.catalogue
    catalogue_columns = catalogue.columns if catalogue else []
    return list(dict.fromkeys((*catalogue_columns, *_AnchorTableParser(domain).known_columns)))


class _AnchorTableParser:
    """Recognizes the default column names, and those of the domain's `catalogue` mapping."""

    def __init__(self, domain: Domain) -> None:
        catalogue = domain.sources.catalogue or CatalogueMapping(name=())
        self._id_resolver = IdColumnResolver(catalogue.ids)
        self._name_columns = (*catalogue.name, *_DEFAULT_NAME_COLUMNS)
        identifying_columns = (name for relation in catalogue.identified_by for name in catalogue.relations[relation])
        self._hint_columns = ("year", *identifying_columns)
        self.headerless_columns = catalogue.headerless
        self.known_columns = [*self._id_resolver.known_names, *self._name_columns, *self._hint_columns]

    def parse_entries(self, path: Path, table: TextTable) -> list[AnchorEntry]:
        id_columns = self._id_resolver.find_columns(table)
        name_indices = table.find_column_indices(self._name_columns)
        if not (id_columns or name_indices):
            raise InputError(path, "no column contains ids or names; specify one with --column name=YOURS", "header")
        hint_indices = table.find_column_indices(self._hint_columns)
        candidate_indices = table.find_column_indices([CANDIDATE_COLUMN])
        is_check_file = bool(candidate_indices)
        entries = []
        for _, row in table.rows:
            cells = [unescape_formula(cell.strip()) for cell in row]
            # A check mark in the column `id` accepts the candidate of that row.
            if is_check_file and id_columns.untyped and cells[id_columns.untyped[0]].lower() in _CHECK_MARKS:
                cells[id_columns.untyped[0]] = cells[candidate_indices[0]]
            name = next(filter(None, (cells[index] for index in name_indices)), "")
            hints = [cells[index] for index in hint_indices]
            entries.append(_parse_row(cells, id_columns, name, hints, is_check_file=is_check_file))
        if is_check_file:  # A name has one row per candidate, and one row with an id resolves it.
            resolved_names = {entry.name for entry in entries if entry.id_text}
            entries = [entry for entry in entries if entry.id_text or entry.name not in resolved_names]
        return entries


def _read_as_table(path: Path, domain: Domain, column_renames: Mapping[str, str]) -> AnchorList | None:
    """Return None if the file is a list of lines without a header."""
    parser = _AnchorTableParser(domain)
    try:
        table = read_table(path, parser.known_columns, column_renames, parser.headerless_columns)
    except NoHeaderError:
        return None
    entries = parser.parse_entries(path, table)
    # In the middle of a list of names, a film called "Title" or "I.D." is not a header.
    if len(table.header) == 1 and table.notes and not all(entry.external_ids for entry in entries):
        return None
    return AnchorList(entries, table.renamed_columns, table.notes)


def _parse_row(
    cells: Sequence[str], id_columns: IdColumns, name: str, hints: Sequence[str], *, is_check_file: bool
) -> AnchorEntry:
    external_ids = id_columns.extract_typed_ids(cells) or [
        external_id for index in id_columns.untyped for external_id in extract_ids(cells[index])
    ]
    if external_ids:
        return AnchorEntry(name, hints, external_ids[0], external_ids)
    id_texts = [cells[index] for index in id_columns.typed_indices]
    if is_check_file or not name:  # Otherwise a column `id` may just contain row numbers.
        id_texts += [cells[index] for index in id_columns.untyped]
    if invalid_id_text := next((text for text in id_texts if re.search(r"\d", text)), ""):
        return AnchorEntry(name, hints, invalid_id_text)
    return _parse_name(name or next(filter(None, id_texts), ", ".join(cells)), hints)


def _iterate_lines(path: Path) -> Iterator[str]:
    """Return the non-empty lines without comments. The cells of a worksheet row or JSON array are joined with tabs."""
    if get_file_format(path) in WORKBOOK_SUFFIXES:
        lines = ["\t".join(cells) for sheet in read_worksheets(path) for cells in sheet.cells]
    elif get_file_format(path) in JSON_SUFFIXES:
        rows = (record if isinstance(record, list) else [record] for _, record in read_json_records(path))
        lines = ["\t".join(map(str, row)) for row in rows]
    else:
        lines = read_text(path).splitlines()
    return filter(str.strip, (_COMMENT.sub("", line).strip(" \t\xa0,;") for line in lines))


def _parse_line(line: str) -> AnchorEntry:
    """Any text after an id is ignored. A name may contain commas, so only tabs separate it from its hints."""
    first_field = re.split(r"[,;\t]|\s*#", line)[0].strip('" ')
    for text in (line, first_field):
        if (external_ids := extract_ids(text)) or _ISBN_LIKE_TEXT.fullmatch(text):
            return AnchorEntry(id_text=text, external_ids=external_ids)
    name, *hints = (cell.strip() for cell in line.split("\t"))
    if quoted_match := re.fullmatch(r'"((?:[^"]|"")+)"', name):
        name = quoted_match[1].replace('""', '"')
    return _parse_name(name or line, hints)


def _parse_name(name: str, hints: Sequence[str]) -> AnchorEntry:
    """Return an entry for `name`, which is treated as an id if it has the form of one."""
    if len(name) >= _MIN_ID_LENGTH_IN_NAME_COLUMN and (external_ids := extract_ids(name)):
        return AnchorEntry(id_text=name, external_ids=external_ids)
    return AnchorEntry(name, hints)
