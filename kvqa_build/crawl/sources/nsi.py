"""Read OpenStreetMap's name-suggestion-index (NSI), which has each brand's shop category and the names on its signs."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from kvqa_build.crawl.sources.base import SourceContext, SourceReader
from kvqa_build.domain.schema import NSI_CATEGORY, NsiMapping
from kvqa_build.errors import InputError
from kvqa_build.inputs.identifiers import infer_ids
from kvqa_build.inputs.streams import read_text

_BRANDS_PREFIX = "brands/"
_NAME_TAGS = ("brand", "name", "short_name", "brand:short", "official_name", "alt_name")
_WORLD_REGION_CODE = "001"


class _NsiItem(Struct, rename="camel"):
    id: str
    tags: dict[str, str]
    location_set: dict[str, list[Any]] = {}


class _NsiCategory(Struct):
    items: list[_NsiItem] = []


class _NsiDocument(Struct):
    nsi: dict[str, _NsiCategory]


_BrandItems = list[tuple[str, _NsiItem]]  # the items of one brand, each with its category, such as `shop/bakery`


class NsiReader(SourceReader):
    mapping_name = "nsi"
    empty_selection_reason = f"none of its categories is under {_BRANDS_PREFIX}"
    is_supplementary = True

    def __init__(self, context: SourceContext) -> None:
        super().__init__(context)
        mapping = context.domain.sources.nsi
        assert mapping
        brands = _read_brands(context.path)
        language = context.settings.languages[0]
        self.db.load_records(
            "brands",
            ((entity_id, *_get_label_and_aliases(items, language)) for entity_id, items in brands.items()),
            entity_id="VARCHAR",
            label="VARCHAR",
            aliases="VARCHAR[]",
        )
        self.db.load_records(
            "brand_values",
            ((entity_id, *value) for entity_id, items in brands.items() for value in _iterate_values(items, mapping)),
            entity_id="VARCHAR",
            relation="VARCHAR",
            value="VARCHAR",
            source_ref="VARCHAR",
        )

    def build_selection_query(self) -> str:
        return "SELECT entity_id FROM brands"

    def build_id_query(self) -> str:
        return "SELECT entity_id, entity_id FROM brands WHERE entity_id IN (FROM requested_ids)"

    def build_name_query(self) -> str:
        return "SELECT entity_id, unnest(aliases), true FROM brands"

    def read_anchors(self) -> None:
        self.context.add_entities(
            """SELECT *, true AS is_anchor, [entity_id] AS external_ids
               FROM brands SEMI JOIN requested_anchors USING (entity_id)"""
        )
        self.db.create_table_as("brand_values", "FROM brand_values SEMI JOIN requested_anchors USING (entity_id)")
        self.workspace.reject_rows_in_bulk(
            "SELECT 'item of an excepted category', relation, source_ref FROM brand_values WHERE value IS NULL"
        )
        self.context.add_claims(
            "SELECT entity_id AS subject_id, relation, value, source_ref FROM brand_values WHERE value IS NOT NULL"
        )


def _read_brands(path: Path) -> dict[str, _BrandItems]:
    """Group the items by entity id, which is the brand's Wikidata id if it has one."""
    try:
        document = msgspec.json.decode(read_text(path), type=_NsiDocument)
    except msgspec.DecodeError as error:
        raise InputError(path, f"is truncated, or is not the nsi.json of the name-suggestion-index ({error})") from None
    brands: dict[str, _BrandItems] = {}
    for category_path, category in document.nsi.items():
        if not category_path.startswith(_BRANDS_PREFIX):
            continue
        for item in category.items:
            ids = infer_ids(item.tags.get("brand:wikidata", "")) or [f"nsi:{item.id}"]
            brands.setdefault(ids[0], []).append((category_path.removeprefix(_BRANDS_PREFIX), item))
    return brands


def _get_label_and_aliases(items: _BrandItems, language: str) -> tuple[str | None, list[str]]:
    """The label is the name that is used worldwide, or else the name that the most items use."""
    name_tags = [key for tag in _NAME_TAGS for key in (f"{tag}:{language}", tag)]
    votes: Counter[str] = Counter()
    aliases = set()
    for _, item in items:
        names = [name.strip() for tag in name_tags for name in item.tags.get(tag, "").split(";") if name.strip()]
        aliases.update(names)
        if names:
            is_worldwide = _WORLD_REGION_CODE in item.location_set.get("include", ())
            votes[names[0]] += len(items) if is_worldwide else 1
    label = min(votes, key=lambda name: (-votes[name], len(name), name), default=None)
    return label, sorted(aliases)


def _iterate_values(items: _BrandItems, mapping: NsiMapping) -> Iterator[tuple[str, str | None, str]]:
    """Yield (relation, value, source_ref). The value is None in an excluded category, such as a bank's ATMs."""
    for category, item in items:
        category_key = category.partition("/")[0]
        is_excluded = category in mapping.except_categories or category_key in mapping.except_categories
        for relation, value in _iterate_item_values(category, item, mapping):
            yield relation, None if is_excluded else value, f"{category}/{item.id}"


def _iterate_item_values(category: str, item: _NsiItem, mapping: NsiMapping) -> Iterator[tuple[str, str]]:
    """Yield (relation, value) for each mapped tag of `item`, and for each value that its tags imply."""
    for relation, tags in mapping.relations.items():
        for tag in tags:
            texts = (
                [_get_category_name(category, mapping)] if tag == NSI_CATEGORY else item.tags.get(tag, "").split(";")
            )
            for text in filter(None, map(str.strip, texts)):
                yield relation, text.replace("_", " ")
    item_tags = {f"{tag}/{text.strip()}" for tag, texts in item.tags.items() for text in texts.split(";")}
    for relation, implying_tags_by_value in mapping.implied.items():
        for value, implying_tags in implying_tags_by_value.items():
            if not item_tags.isdisjoint(implying_tags):
                yield relation, value


def _get_category_name(category: str, mapping: NsiMapping) -> str:
    """The domain names either a full category (`shop/bakery`) or its key (`shop`), where `{}` stands for the value."""
    key, _, value = category.partition("/")
    return mapping.categories.get(category) or mapping.categories.get(key, "{}").replace("{}", value)
