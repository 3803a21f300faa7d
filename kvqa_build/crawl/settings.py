"""The settings of the crawl stage, as the manifest records them."""

import re

from msgspec import Struct

from kvqa_build.errors import KvqaError
from kvqa_build.storage.manifest import Source

_MAX_SOURCE_COUNT = 64  # `assemble` stores the sources of a fact in a 64-bit mask.
_LANGUAGE_CODE = re.compile(r"[a-z]{2,}(-[a-z0-9]+)*")


class CrawlSettings(Struct, frozen=True):
    domain: str
    sources: tuple[Source, ...]
    anchors: str | None = None
    limit: int | None = None
    language: str = "en"
    columns: dict[str, str] = {}

    def __post_init__(self) -> None:
        if not 1 <= len(self.sources) <= _MAX_SOURCE_COUNT:
            raise KvqaError(
                f"a crawl takes 1 to {_MAX_SOURCE_COUNT} sources, such as imdb=DIRECTORY; got {len(self.sources)}"
            )
        for source in self.sources:
            if self.sources.count(source) > 1:
                raise KvqaError(f"the source {source.kind}={source.location} is given twice")
        if not all(_LANGUAGE_CODE.fullmatch(code) for code in self.languages):
            raise KvqaError(f"{self.language!r} is not a language code such as 'en', or a list such as 'pt-br,pt'")

    @property
    def languages(self) -> list[str]:
        """The language codes in order of preference, with `mul`, Wikidata's code for a default name in any language."""
        preferred_code, *fallback_codes = (code.strip().lower() for code in self.language.split(","))
        return list(dict.fromkeys((preferred_code, "mul", *fallback_codes)))
