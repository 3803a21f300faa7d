"""Find the columns of a user's table that contain anchor ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kvqa_build.inputs.identifiers import ID_COLUMNS, UNTYPED_ID_COLUMNS, Scheme, extract_ids
from kvqa_build.inputs.tables import TextTable


@dataclass(frozen=True)
class IdColumns:
    """The indices of the id columns of one table."""

    typed: list[tuple[Scheme, int]]  # the column's name determines the scheme, as for `imdb_id`
    untyped: list[int]  # each value's form must determine the scheme, as for `id`

    def __bool__(self) -> bool:
        return bool(self.typed or self.untyped)

    @property
    def typed_indices(self) -> list[int]:
        return [index for _, index in self.typed]

    def extract_typed_ids(self, cells: Sequence[str]) -> list[str]:
        """Return the valid ids in the typed columns of a row."""
        return [
            external_id
            for scheme, index in self.typed
            if cells[index]
            for external_id in extract_ids(cells[index], scheme)
        ]


class IdColumnResolver:
    """Recognizes the default names of id columns, and the domain's `catalogue_names` for each scheme."""

    def __init__(self, catalogue_names: Mapping[Scheme, Sequence[str]]) -> None:
        self._names = {scheme: (*names, *catalogue_names.get(scheme, ())) for scheme, names in ID_COLUMNS.items()}

    @property
    def known_names(self) -> list[str]:
        return [*(name for names in self._names.values() for name in names), *UNTYPED_ID_COLUMNS]

    def find_columns(self, table: TextTable) -> IdColumns:
        typed = [(scheme, index) for scheme, names in self._names.items() for index in table.find_column_indices(names)]
        return IdColumns(typed, table.find_column_indices(UNTYPED_ID_COLUMNS))
