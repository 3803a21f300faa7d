"""Divide a long list of results into pages."""

from dataclasses import dataclass
from math import ceil

PAGE_SIZE = 24


@dataclass(frozen=True)
class ResultPage:
    number: int  # starts at 1
    page_count: int
    item_count: int  # on all pages together

    @classmethod
    def from_requested_number(cls, requested_number: int, item_count: int) -> "ResultPage":
        """Return the nearest page that exists, because a bookmark may refer to a list that has since become shorter."""
        page_count = max(ceil(item_count / PAGE_SIZE), 1)
        return cls(number=min(max(requested_number, 1), page_count), page_count=page_count, item_count=item_count)

    @property
    def offset(self) -> int:
        return (self.number - 1) * PAGE_SIZE
