"""Which fields of a domain make the crawl stale."""

from types import SimpleNamespace

import msgspec
import pytest

from kvqa_build.crawl.stage import IGNORED_DOMAIN_FIELDS, CrawlStage
from kvqa_build.domain.builtin import BUILTIN_DOMAINS
from kvqa_build.domain.loader import load_domain
from kvqa_build.domain.schema import PLACEHOLDER_DOMAIN, Domain

CRAWLED_FIELDS = (
    *("name", "anchor", "relations", "sources", "complete"),
    *("name_suffixes", "people", "languages", "vocabularies", "synonyms"),
)


@pytest.fixture(scope="module")
def domains():
    return [load_domain(path) for path in BUILTIN_DOMAINS.values()]


def encode_crawl_definition(domain):
    return msgspec.json.encode(CrawlStage(SimpleNamespace(directory=None, domain=domain)).get_definition())


def test_every_domain_field_is_either_crawled_or_ignored():
    assert sorted([*CRAWLED_FIELDS, *IGNORED_DOMAIN_FIELDS]) == sorted(Domain.__struct_fields__)


@pytest.mark.parametrize("field_name", Domain.__struct_fields__)
def test_only_crawled_fields_change_the_crawl_definition(domains, field_name):
    default_value = getattr(PLACEHOLDER_DOMAIN, field_name)
    domain = next(domain for domain in domains if getattr(domain, field_name) != default_value)
    edited_domain = msgspec.structs.replace(domain, **{field_name: default_value})
    has_changed = encode_crawl_definition(edited_domain) != encode_crawl_definition(domain)
    assert has_changed == (field_name in CRAWLED_FIELDS)
