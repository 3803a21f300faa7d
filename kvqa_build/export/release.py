"""The description of a release, which every export format receives."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kvqa_build.domain.schema import Domain
from kvqa_build.export.licences import LicenceTerms
from kvqa_build.metrics.ladder import Ladder


@dataclass(frozen=True)
class Release:
    domain: Domain
    terms: LicenceTerms
    is_public: bool
    withholds_test: bool
    omitted_counts: Mapping[str, int] = field(default_factory=dict)  # the result field `left_out`
    audit: object = None  # the `AuditResult` of the released tables, which only the templates read
    failed_checks: tuple[str, ...] = ()  # the names of the checks that failed in that audit
    ladder: Ladder | None = None  # measured on the dataset, before anything was omitted

    @property
    def name(self) -> str:
        return f"kvqa-{self.domain.name}"
