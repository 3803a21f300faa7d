"""The steps of a crawl, in order. `tables.py` describes the tables through which they pass their data."""

from collections.abc import Sequence
from pathlib import Path

from kvqa_build.crawl.anchors.anchor_list import list_known_columns
from kvqa_build.crawl.anchors.selector import AnchorSelector
from kvqa_build.crawl.assemble import assemble_knowledge_base
from kvqa_build.crawl.database_setup import set_up_database
from kvqa_build.crawl.languages import replace_language_codes
from kvqa_build.crawl.merge.entity_resolution import merge_by_external_id
from kvqa_build.crawl.merge.former_ids import restore_former_ids
from kvqa_build.crawl.merge.values import merge_equivalent_values
from kvqa_build.crawl.settings import CrawlSettings
from kvqa_build.crawl.sources.registry import open_sources
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.workspace import Workspace
from kvqa_build.inputs.tables import validate_renames_known, validate_renames_used
from kvqa_build.network.options import NetworkOptions


def run_crawl(
    workspace: Workspace,
    settings: CrawlSettings,
    domain: Domain,
    network_options: NetworkOptions,
    former_id_paths: Sequence[Path],
) -> dict[str, int]:
    """Write the knowledge base and return its counts. Entities listed in the `former_id_paths` keep their ids."""
    set_up_database(workspace.db, domain)
    validate_renames_known(settings.columns, list_known_columns(domain))
    selector = AnchorSelector(workspace, settings, domain)
    with open_sources(workspace, settings, domain, network_options) as readers:
        renamed_columns = set(selector.renamed_columns).union(*(reader.renamed_columns for reader in readers))
        validate_renames_used(settings.columns, renamed_columns)
        selector.propose_anchors(readers)
        for reader in readers:
            reader.read_proposed_anchors()
    replace_language_codes(workspace.db, domain)
    if len(readers) > 1 or readers[0].may_have_duplicates:
        merge_by_external_id(workspace)
    selector.resolve_anchors(readers)
    merge_equivalent_values(workspace, domain)
    restore_former_ids(workspace, former_id_paths)
    counts = assemble_knowledge_base(workspace, domain, is_limited=settings.limit is not None)
    for reader in readers:
        reader.commit_cache()
    return counts
