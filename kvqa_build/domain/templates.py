"""Load and validate question templates. A template has one program and several wordings of it.

The names, order and defaults of the fields of `Template` are part of the manifest's hashes.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kvqa_build.domain.english import SLOT_FORMATS
from kvqa_build.domain.programs import Direction, Program
from kvqa_build.domain.schema import DefinitionStruct, Domain, Name
from kvqa_build.domain.yaml_parser import KeyPath, YamlParser
from kvqa_build.errors import format_suggestion

SLOT_PATTERN = re.compile(r"\{([^{}]*)\}")
_SINGLE_SENTENCE = re.compile(r"[^?]+[?.\u061f\u3002\uff1f]")  # also accepts Arabic and CJK punctuation
_OPERATIONS = ("identify", "ask", "count", "verify", "compare")
_OPERATION_BY_OPTION = {"given": "identify", "value": "verify", "direction": "compare", "against": "compare"}


@dataclass(frozen=True)
class Wording:
    """A question's text is `before`, the slot value in `slot_format`, and `after`. Without a slot, it is `before`."""

    id: str
    before: str
    slot_format: str | None
    after: str

    @classmethod
    def from_text(cls, template_id: str, text: str) -> "Wording":
        wording_id = f"{template_id}:{hashlib.sha256(text.encode()).hexdigest()[:8]}"
        if slot := SLOT_PATTERN.search(text):
            return cls(wording_id, before=text[: slot.start()], slot_format=slot[1], after=text[slot.end() :])
        return cls(wording_id, before=text, slot_format=None, after="")


class Template(DefinitionStruct, frozen=True):
    id: Name
    wordings: tuple[str, ...]
    identify: bool = False
    given: str | None = None
    ask: tuple[str, ...] = ()
    count: str | None = None
    verify: str | None = None
    value: str | None = None
    compare: tuple[str, ...] = ()
    direction: Direction | None = None
    against: Literal["number", "anchor"] | None = None

    @property
    def operations(self) -> list[str]:
        """The operation keys that are set. A valid template has exactly one."""
        return [name for name in _OPERATIONS if getattr(self, name)]

    @property
    def path(self) -> tuple[str, ...]:
        return self.ask or self.compare or tuple(filter(None, (self.count, self.verify, self.given)))

    def build_program(self, domain: Domain) -> Program:
        is_date = bool(self.path) and not self.count and domain.relations[self.path[-1]].literal == "date"
        take: Literal["earliest_year"] | None = "earliest_year" if is_date else None
        return Program(self.operations[0], self.path, take, self.direction)  # type: ignore[arg-type]

    def get_answer_type(self, domain: Domain) -> str:
        if self.ask:
            relation = domain.relations[self.ask[-1]]
            return relation.object or {"date": "year", "quantity": "number"}.get(relation.datatype, "text")
        if self.identify:
            return domain.anchor
        return "number" if self.count else "yes_no"

    def parse_wordings(self) -> list[Wording]:
        return [Wording.from_text(self.id, text) for text in self.wordings]


def load_templates(path: Path, domain: Domain) -> tuple[Template, ...]:
    """Raise a `KvqaError` that lists every error if a template is invalid."""
    parser = YamlParser(path)
    templates = parser.parse_file(tuple[Template, ...])
    if not templates:
        parser.add_error((), "the file has no templates; add at least one")
    seen_ids: set[str] = set()
    template_id_by_wording: dict[str, str] = {}
    for index, template in enumerate(templates):
        if template.id in seen_ids:
            parser.add_error((index, "id"), f"duplicate template id {template.id!r}; each id must be unique")
        seen_ids.add(template.id)
        errors = (*_find_program_errors(template, domain), *_find_wording_errors(template, template_id_by_wording))
        for key_path, message in errors:
            parser.add_error((index, *key_path), f"in template {template.id!r}, {message}")
    parser.raise_errors()
    return templates


def _find_program_errors(template: Template, domain: Domain) -> Iterator[tuple[KeyPath, str]]:
    if len(template.operations) != 1:
        yield (), "set exactly one of `identify`, `ask`, `count`, `verify` and `compare`"
        return
    (operation,) = template.operations
    for option, required_operation in _OPERATION_BY_OPTION.items():
        if getattr(template, option) and operation != required_operation:
            yield (option,), f"`{option}` is allowed only with `{required_operation}`, not with `{operation}`"
    if template.compare and not template.direction:
        yield ("compare",), "`compare` requires `direction: below` or `direction: above`, to match the wordings"
    if template.path and (message := _find_path_error(template.path, domain) or _find_relation_error(template, domain)):
        yield ("given" if template.identify else operation,), message


def _find_path_error(path: tuple[str, ...], domain: Domain) -> str | None:
    """Check that each relation of `path` applies to the entity type that the previous one leads to."""
    subject_type = domain.anchor
    for hop, relation in enumerate(path, 1):
        valid_relations = domain.list_relations(subject_type)
        if relation not in valid_relations:
            if "/" in relation:
                advice = "write a path as a list, such as [director, birthplace]"
            else:
                advice = format_suggestion(relation, valid_relations)
            return f"{relation!r} is not a relation of the type {subject_type!r}; {advice}"
        subject_type = domain.relations[relation].object or ""
        if not subject_type and hop < len(path):
            return f"{relation!r} has literal values, so it must be the last relation of the path"
    return None


def _find_relation_error(template: Template, domain: Domain) -> str | None:
    """Check that the last relation of the template's path supports its operation."""
    name = template.path[-1]
    relation = domain.relations[name]
    is_complete = relation.single or (name in domain.complete and len(template.path) == 1)
    if template.given and not relation.object:
        return f"`given` requires a relation to entities, but {name!r} has literal values"
    if template.count and name not in domain.complete:
        return f"`count` requires {name!r} to be listed under `complete` in the definition, or a count could be too low"
    if template.compare and relation.literal not in ("date", "quantity"):
        return f"`compare` requires {name!r} to have `literal: date` or `literal: quantity` in the definition"
    if template.compare and not is_complete:
        return (
            f"`compare` requires {name!r} to have `single: true` in the definition, or to be a relation of the anchor "
            "that is listed under `complete`; otherwise no answer can be No"
        )
    if template.verify and not (is_complete or name in domain.exclusive_relations):
        return (
            f"`verify` requires {name!r} to have `single: true` in the definition, or to be listed under `complete` or "
            "`exclusive`; otherwise no answer can be No"
        )
    return None


def _find_wording_errors(template: Template, template_id_by_wording: dict[str, str]) -> Iterator[tuple[KeyPath, str]]:
    """Yield the errors in the wordings, and add the wordings to `template_id_by_wording` to detect duplicates."""
    if not template.wordings:
        yield ("wordings",), "`wordings` is empty; add at least one wording"
    for index, text in enumerate(template.wordings):
        if message := _find_text_error(text, template):
            yield ("wordings", index), message
        elif text in template_id_by_wording:
            other_id = template_id_by_wording[text]
            yield ("wordings", index), f"this wording is already in template {other_id!r}; remove one of the two"
        template_id_by_wording[text] = template.id
    if template.wordings and all("demonym}" in text for text in template.wordings):
        yield ("wordings",), "every wording has a demonym slot; add a wording for values that have no demonym"


def _find_text_error(text: str, template: Template) -> str | None:
    slots = SLOT_PATTERN.findall(text)
    has_slot_value = bool(template.verify or template.compare or template.given)
    if re.search("[{}]", SLOT_PATTERN.sub("", text)):
        return "this wording has an unmatched brace; write a slot as {value}"
    for slot in slots:
        if template.operations and not has_slot_value:
            return f"the slot {{{slot}}} is not allowed; a slot requires `verify`, `compare` or `given`"
        if slot not in SLOT_FORMATS:
            return f"the slot {{{slot}}} is unknown; {format_suggestion(slot, SLOT_FORMATS)}"
    # This detects YAML pitfalls: " #" starts a comment, an over-indented line continues the previous text, and curly
    # quotation marks are part of the text.
    if not _SINGLE_SENTENCE.fullmatch(text):
        return f"{text!r} is not one sentence that ends in ? or a full stop; check its quotation marks and indentation"
    may_omit_slot = bool(template.value)
    if has_slot_value and (len(slots) > 1 or not (slots or may_omit_slot)):
        return f"this wording must contain the slot {{value}} exactly once, but has {len(slots)} slots"
    return None
