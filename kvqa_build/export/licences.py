"""Decide what may be republished, from the licence of each source."""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from kvqa_build.domain.builtin import BUILTIN_DOMAINS, get_sample_path
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import KvqaError, format_suggestion
from kvqa_build.export.source_names import get_source_names
from kvqa_build.storage.manifest import Source

IMAGE_LICENCE_KEY = "pictures"  # `--licence pictures=...` declares a licence for the images that have none
_IMPORT_SOURCE_NAME = "import"

# Each of these is a (title, licence) for the credits.
_KNOWN_KIND_TERMS = {
    "wikidata": ("Wikidata", "CC0-1.0"),
    "openlibrary": ("Open Library", "CC0-1.0"),
    "nsi": ("OpenStreetMap's name-suggestion-index", "BSD-3-Clause"),
    "imdb": ("IMDb", "personal, non-commercial use only"),
    _IMPORT_SOURCE_NAME: ("an imported dataset", None),
}
_USER_FILE_TERMS = ("a file that the dataset's authors supplied", None)
_SAMPLE_TERMS = ("the sample data of kvqa-build", "Apache-2.0")

_FORBIDDEN_KINDS = ("imdb",)  # Their terms forbid republishing, and `--licence` cannot override that.

# This must match the whole normalized name, so that NC, ND and unknown licences are not free. The version may be
# followed by a jurisdiction.
_FREE_LICENCE_PATTERN = re.compile(
    r"(cc0|cc-zero|cc-by(-sa)?|cc-pddc|odbl|odc-by|pddl|pdm|gfdl|fal|apache|mit|unlicense|bsd-[23]-clause|pd"
    r"|public-domain(-mark)?)(-\d(\.\d)?(-(?!nc|nd)[a-z]{2}|-igo|-international|-universal|-unported|-generic)?)?"
)
_CREATIVE_COMMONS_URL_PATHS = {"licenses/": "cc-", "publicdomain/zero": "cc0", "publicdomain/mark": "pdm"}


def normalize_licence(licence: str) -> str:
    """Return the same name for `CC BY-SA 4.0`, `cc-by-sa-4.0` and the URL of that licence."""
    name = licence.strip().lower()
    for url_path, name_prefix in _CREATIVE_COMMONS_URL_PATHS.items():
        name = re.sub(rf"^https?://(www\.)?creativecommons\.org/{url_path}", name_prefix, name)
    name = re.sub(r"/(deed|legalcode)[\w.-]*$", "", name)
    return re.sub(r"[\s_/-]+", "-", name).strip("-")


def is_free_licence(licence: str | None) -> bool:
    return bool(licence and _FREE_LICENCE_PATTERN.fullmatch(normalize_licence(licence)))


@dataclass(frozen=True)
class SourceLicence:
    name: str  # as in the `sources` column of the facts
    title: str
    licence: str | None
    is_sample: bool  # whether the source is the sample data of a built-in domain

    @property
    def kind(self) -> str:
        return _get_source_kind(self.name)

    @property
    def is_redistributable(self) -> bool:
        return is_free_licence(self.licence)

    @property
    def is_user_file(self) -> bool:
        return self.kind not in _KNOWN_KIND_TERMS

    @property
    def restriction_reason(self) -> str:
        if self.kind in _FORBIDDEN_KINDS:
            return f"{self.title} forbids republishing its data"
        if self.licence:
            return f"the source {self.name} has the licence {self.licence!r}, which is not recognized as free"
        return (
            f"the source {self.name} has no known licence "
            f"(if it has one, declare it, as in --licence {self.name}=CC-BY-4.0)"
        )


@dataclass(frozen=True)
class LicenceTerms:
    sources: list[SourceLicence]  # in crawl order
    default_image_licence: str | None  # for the images that have none

    @property
    def redistributable_names(self) -> list[str]:
        return [source.name for source in self.sources if source.is_redistributable]

    @property
    def restricted_sources(self) -> list[SourceLicence]:
        return [source for source in self.sources if not source.is_redistributable]

    @property
    def restriction_summary(self) -> str:
        return "; ".join(source.restriction_reason for source in self.restricted_sources)

    @property
    def restricted_label_sources(self) -> list[SourceLicence]:
        """The restricted sources that precede a redistributable one.

        An entity gets its label and id from the first source that has it, so these can reach a public release.
        """
        last_index = max((index for index, source in enumerate(self.sources) if source.is_redistributable), default=0)
        return [source for source in self.sources[:last_index] if not source.is_redistributable]


def resolve_licence_terms(
    workspace: Workspace, crawl_sources: Sequence[Source] | None, declared_licences: Mapping[str, str]
) -> LicenceTerms:
    """Combine the known licences with those of `--licence`. `crawl_sources` is None for an imported dataset."""
    is_sample_by_name = {_IMPORT_SOURCE_NAME: False}
    if crawl_sources is not None:
        is_sample_by_name = _identify_crawl_sources(workspace, crawl_sources)
    _validate_declared_licences(declared_licences, is_sample_by_name)
    sources = []
    for name, is_sample in is_sample_by_name.items():
        title, licence = _SAMPLE_TERMS if is_sample else _KNOWN_KIND_TERMS.get(_get_source_kind(name), _USER_FILE_TERMS)
        sources.append(SourceLicence(name, title, declared_licences.get(name, licence), is_sample))
    return LicenceTerms(sources, default_image_licence=declared_licences.get(IMAGE_LICENCE_KEY))


def _identify_crawl_sources(workspace: Workspace, sources: Sequence[Source]) -> dict[str, bool]:
    """Map each source's name, in crawl order, to whether it is the sample data of a built-in domain.

    This includes a source without facts, because it may have supplied the label of an anchor.
    """
    record = workspace.directory.manifest.stages["crawl"]
    sample_hashes = {hashlib.sha256(get_sample_path(domain).read_bytes()).hexdigest() for domain in BUILTIN_DOMAINS}
    sample_paths = {path for path, fingerprint in record.inputs.items() if fingerprint.sha256 in sample_hashes}
    names = get_source_names(workspace.db, record, sources)
    return {name: source.location in sample_paths for name, source in zip(names, sources, strict=True)}


def _validate_declared_licences(declared_licences: Mapping[str, str], source_names: Collection[str]) -> None:
    valid_names = [*source_names, IMAGE_LICENCE_KEY]
    for name, licence in declared_licences.items():
        if _get_source_kind(name) in _FORBIDDEN_KINDS:
            raise KvqaError(f"--licence cannot override the terms of {name}; use --private to export for your own use")
        if name not in valid_names:
            raise KvqaError(f"--licence names the unknown source {name!r}; {format_suggestion(name, valid_names)}")
        if not (isinstance(licence, str) and licence.strip() and licence.isprintable()):
            raise KvqaError(f"the licence of {name} must be one line of text such as CC-BY-4.0, got {licence!r}")


def _get_source_kind(source_name: str) -> str:
    """Return `catalogue` for `catalogue:2`."""
    return source_name.partition(":")[0]
