"""Declarations of the DuckDB tables that one module creates and other modules read.

Each package lists its own in `tables.py`. Any other table is private to the module that creates it. A table is dropped
only by that module or by the package's `stage.py`.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Generic, TypeVar

from kvqa_build.storage.schemas import REJECT_COLUMNS

Columns_co = TypeVar("Columns_co", bound=Collection[str], covariant=True)


@dataclass(frozen=True)
class SharedTable(Generic[Columns_co]):
    """A table or view. `Database` checks the column names whenever it creates one from its declaration.

    `columns` holds the names. It maps them to SQL types if the table is created empty or from Python records.
    """

    name: str
    columns: Columns_co

    def __str__(self) -> str:
        return self.name


TableName = str | SharedTable[Collection[str]]

# Every workspace has this table. The runner writes it to `rejects/<stage>.parquet`.
REJECTS = SharedTable("rejects", REJECT_COLUMNS)
