"""The crawl stage, which builds the knowledge base from its sources."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from kvqa_build.annotations.log import Annotations
from kvqa_build.crawl import resume
from kvqa_build.crawl.run import run_crawl
from kvqa_build.crawl.settings import CrawlSettings
from kvqa_build.crawl.sources.registry import list_input_files
from kvqa_build.crawl.withdraw import withdraw_facts
from kvqa_build.domain.schema import PLACEHOLDER_DOMAIN, Completeness, DemoImages, Domain
from kvqa_build.engine.stage import Stage, StageContext
from kvqa_build.engine.workspace import Workspace
from kvqa_build.network.options import NetworkOptions
from kvqa_build.storage.manifest import Fingerprint
from kvqa_build.storage.schemas import ENTITIES, FORMER_IDS, IMAGE_REFS, KB_TABLES, WITHDRAWN_FACTS

# Only later stages read these fields of `Domain`, so editing one must not cause a new crawl.
IGNORED_DOMAIN_FIELDS = (
    "broader",
    "demo_pictures",
    "exclusive",
    "extended_names",
    "families",
    "family_names",
    "textkvqa",
    "topics",
    "visual_labels",
)


class CrawlContext(StageContext, Protocol):
    network_options: NetworkOptions

    @property
    def domain(self) -> Domain: ...

    @property
    def annotations(self) -> Annotations: ...


class CrawlStage(Stage[CrawlSettings, CrawlContext]):
    name = "crawl"
    command = "crawl"
    settings_type = CrawlSettings
    output_tables = (*KB_TABLES, WITHDRAWN_FACTS, FORMER_IDS, IMAGE_REFS)
    announces_rerun = True
    patches_outputs = True
    memory_bytes = 800_000_000  # The crawl reads each table about once, so spilling costs little.

    def run(self, workspace: Workspace) -> dict[str, int]:
        context = self.context
        return run_crawl(workspace, self.settings, context.domain, context.network_options, self._find_id_tables())

    def get_definition(self) -> object:
        domain = self.context.domain
        defaults = {name: getattr(PLACEHOLDER_DOMAIN, name) for name in IGNORED_DOMAIN_FIELDS}
        # msgspec omits a field whose value is the default object itself. The hashes in existing manifests include
        # `demo_pictures: {}`, so this field needs an equal but distinct object.
        defaults["demo_pictures"] = DemoImages()
        complete_sources = {relation: Completeness(rule.sources) for relation, rule in domain.complete.items()}
        return replace(domain, complete=complete_sources, **defaults)

    def get_input_files(self) -> list[str]:
        return list_input_files(self.directory, self.settings)

    def get_rerun_reason(self) -> str | None:
        return "--refresh was given" if self.context.network_options.refresh else None

    def get_annotations(self) -> object:
        return self.context.annotations.rejected_ids.fact_ids

    def apply_annotations(self, workspace: Workspace) -> dict[str, int]:
        return withdraw_facts(workspace, self.context.annotations.rejected_ids.fact_ids)

    def load_cached_fingerprints(self) -> dict[str, Fingerprint]:
        return resume.load_cached_fingerprints(self.directory.root)

    def preserve_resume_state(self, inputs: Mapping[str, Fingerprint]) -> AbstractContextManager[None]:
        return resume.preserve_resume_state(self.directory, inputs)

    def _find_id_tables(self) -> list[Path]:
        """Return the tables of earlier crawls whose entity ids are kept, newest first."""
        if not (previous_settings := self.recorded_settings):
            return []
        # A crawl with `--limit` is only a sample, so the ids in its `kb/entities.parquet` are not preserved.
        tables = [FORMER_IDS] if previous_settings.limit else [ENTITIES, FORMER_IDS]
        return [path for table in tables if (path := self.directory.root / table.path).exists()]
