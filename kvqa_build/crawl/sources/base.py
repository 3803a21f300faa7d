"""The interface between the crawl and the reader of one source."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from kvqa_build.crawl.settings import CrawlSettings
from kvqa_build.crawl.sources.tables import REQUESTED_ANCHORS
from kvqa_build.domain.schema import Domain, SourceName
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.network.options import NetworkOptions
from kvqa_build.storage.manifest import Source


@dataclass(frozen=True)
class SourceContext:
    """What the reader of `settings.sources[source_index]` receives, with the methods that store its results."""

    workspace: Workspace
    settings: CrawlSettings
    domain: Domain
    network_options: NetworkOptions
    source_index: int

    @property
    def db(self) -> Database:
        return self.workspace.db

    @property
    def source(self) -> Source:
        return self.settings.sources[self.source_index]

    @property
    def path(self) -> Path:
        return self.workspace.directory.resolve_path(self.source.location)

    @property
    def schema_name(self) -> str:
        return f"source_{self.source_index}"

    def use_source_schema(self) -> AbstractContextManager[None]:
        """Create new tables and macros in this source's own schema, so that two readers can use the same names."""
        return self.db.use_schema(self.schema_name)

    def add_entities(self, query: str, /, **parameters: object) -> None:
        """Insert into `source_entities`. `query` selects `entity_id`, `label`, `external_ids` and optional columns."""
        self.db.execute(
            f"""INSERT INTO source_entities BY NAME
                SELECT {self.source_index} AS source_index, entity_id AS original_id, * FROM ({query})""",
            **parameters,
        )

    def add_image_refs(self, kind: Literal["url", "commons"], query: str, /, **parameters: object) -> None:
        """Insert into `source_image_refs`. `query` selects an id in this source, and a URL or Commons file name."""
        self.db.execute(
            f"""INSERT INTO source_image_refs
                SELECT {self.source_index}, original_id, $kind, ref FROM ({query}) image_refs(original_id, ref)
                WHERE ref IS NOT NULL""",
            kind=kind,
            **parameters,
        )

    def add_claims(self, query: str, /, **parameters: object) -> None:
        """Insert into `claims`. `query` selects any of its columns by name, and `current` defaults to true.

        An object that has a name (`value`) but no `object_id` gets the id `<object type>:<name>`.
        """
        # The union with an empty table supplies the columns that `query` omits.
        self.db.execute(
            f"""INSERT INTO claims
                SELECT {self.source_index}, subject_id, relation, coalesce(object_id, object_type || ':' || value),
                       value, coalesce(current, true), source_ref, reject_reason, record_id
                FROM ((FROM claims LIMIT 0) UNION ALL BY NAME ({query})) JOIN domain_relations USING (relation)""",
            **parameters,
        )


class SourceReader(ABC):
    """An open source. A crawl uses it in three steps:

    1. It finds the anchors with the three `build_*_query` methods. Each returns SQL, and may first create tables.
    2. It calls `read_anchors` once, which fills `source_entities`, `claims` and `source_image_refs` through `context`.
    3. It calls `close`, and later `commit_cache` if the crawl has succeeded.

    The constructor and steps 1 and 2 run inside `context.use_source_schema()`. That schema is dropped after step 2.
    `sources/tables.py` declares the tables that a reader reads, and `crawl/tables.py` those that it fills.
    """

    is_remote: ClassVar[bool] = False
    is_supplementary: ClassVar[bool] = False  # selects no anchors unless it is the first source
    may_have_duplicates: bool = False  # may contain one entity under several ids
    mapping_name: SourceName  # its key under `sources` in the domain, and its name in `kb/facts.parquet`
    empty_selection_reason: str  # for the error that is raised if `build_selection_query` selects nothing
    renamed_columns: Collection[str] = ()  # the `--column` names that matched one of its columns

    def __init__(self, context: SourceContext) -> None:
        self.context = context
        self.workspace = context.workspace
        self.db = context.db

    @property
    def location(self) -> str | Path:
        return self.context.source.location if self.is_remote else self.context.path

    @abstractmethod
    def build_selection_query(self) -> str:
        """Return a query for the (entity_id) of the default anchors, which are used without `--anchors`."""

    @abstractmethod
    def build_id_query(self) -> str:
        """Return a query for (entity_id, external_id), with all ids of each entity that has one in `requested_ids`."""

    @abstractmethod
    def build_name_query(self) -> str:
        """Return a query for (entity_id, name, is_selected) that covers at least the names in `search_names`.

        `is_selected` is whether the entity is one of the default anchors.
        """

    @abstractmethod
    def read_anchors(self) -> None:
        """Add the entities in `requested_anchors` and their neighbours, with their claims and image references."""

    def commit_cache(self) -> None:  # noqa: B027 (most readers have no cache)
        """Make the data that this crawl has cached permanent."""

    def close(self) -> None:  # noqa: B027 (most readers have no open resources)
        pass

    def read_proposed_anchors(self) -> None:
        """Call `read_anchors` for this source's rows of `proposed_anchors`, and then drop the source's schema."""
        with self.context.use_source_schema():
            self.db.create_table_as(
                REQUESTED_ANCHORS,
                f"SELECT DISTINCT entity_id FROM proposed_anchors WHERE source_index = {self.context.source_index}",
            )
            self.read_anchors()
            self.db.execute(f"DROP SCHEMA {self.context.schema_name} CASCADE")
