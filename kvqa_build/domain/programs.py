"""A program is the meaning of a question: a path of relations from the anchor, and an operation on its values."""

from typing import Literal

from msgspec import Struct, json

Direction = Literal["below", "above"]


class Program(Struct, frozen=True, omit_defaults=True):
    """The column `program` stores this as JSON. `value` and `entity` are set for a question, but not for a template."""

    op: Literal["identify", "ask", "count", "verify", "compare"]
    path: tuple[str, ...] = ()
    take: Literal["earliest_year"] | None = None
    direction: Direction | None = None
    value: str | None = None  # the literal in the slot; a year is a number, and 0 is 1 BC
    entity: str | None = None  # the id of the entity in the slot

    def to_json(self) -> str:
        return json.encode(self).decode()

    @property
    def relation(self) -> str | None:
        """The path, joined with `/`. None for `identify`, whose path leads to the slot value and not to the answer."""
        return None if self.op == "identify" else "/".join(self.path)

    @property
    def kind(self) -> str:
        if self.op == "ask":
            return "attribute" if len(self.path) == 1 else "multi_hop"
        return "yes_no" if self.op == "verify" else self.op
