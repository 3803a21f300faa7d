"""Verify the image candidates, and write the table of attached images."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing

import msgspec

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import KvqaError
from kvqa_build.images.anchor_matching import AnchorMatch, match_anchors
from kvqa_build.images.candidates import ImageCandidate
from kvqa_build.images.deduplicate import deduplicate_images
from kvqa_build.images.fetch import RemoteImageFetcher, verify_local_files
from kvqa_build.images.sources import ImageSources
from kvqa_build.images.store import Failure, VerificationResult, get_file_size, get_stored_path, open_image_store
from kvqa_build.images.tables import VERIFIED_IMAGES
from kvqa_build.storage.descriptions import describe_reject_reason
from kvqa_build.storage.schemas import IMAGES

PENDING_RETRY_LABEL = "to try again"


def attach_images(workspace: Workspace, sources: ImageSources, contact: str | None, *, retry: bool) -> dict[str, int]:
    """Write `images.parquet`, and return the counts of the stage. `retry` repeats requests that failed permanently."""
    db, directory = workspace.db, workspace.directory
    if not sources.listing:
        return _keep_existing_images(workspace)
    workspace.notes.extend(sources.listing.notes)
    with open_image_store(directory.root, workspace.threads) as store:
        fetcher = RemoteImageFetcher(workspace, store, sources, contact=contact, retry=retry)
        candidates = [*sources.listing.candidates, *fetcher.list_candidates()]
        matches = match_anchors(db, candidates)
        eligible = [
            candidate
            for candidate, match in zip(candidates, matches, strict=True)
            if not _get_early_failure(candidate, match)
        ]
        files = (candidate.file for candidate in eligible if candidate.file)
        file_results = verify_local_files(workspace, store, files)
        urls = {candidate.url for candidate in eligible if candidate.url and not candidate.file}
        url_results = fetcher.download_images(urls)
    results = [
        _get_early_failure(candidate, match)
        or (file_results[candidate.file] if candidate.file else url_results[candidate.url or ""])
        for candidate, match in zip(candidates, matches, strict=True)
    ]
    _load_verified_images(workspace, candidates, matches, results)
    deduplicate_images(workspace, sources.domain, min_placeholder_groups=sources.settings.placeholder_from)
    stored_paths = {path for (path,) in db.fetch_all("SELECT path FROM deduplicated_images")}
    if sources.is_requested and not stored_paths:
        raise build_no_images_error(workspace)
    store.set_attached_paths(stored_paths, directory)
    db.create_view(
        "attached_images",
        "SELECT 'i' || compute_id_hash(anchor_id || '|' || original_sha256) AS image_id, * FROM deduplicated_images",
    )
    counts = _write_images(workspace, images_table="attached_images")
    if any(isinstance(result, Failure) and not result.is_transient for result in url_results.values()):
        workspace.notes.append("URLs whose response contained no image are requested again only with --retry.")
    if pending_count := sum(isinstance(result, Failure) and result.is_transient for result in results):
        workspace.notes.append(f"{pending_count:,} images had transient failures. Run the same command to retry them.")
        counts[PENDING_RETRY_LABEL] = pending_count
    return counts


def hash_image_listing(sources: ImageSources) -> str | None:
    """Return a hash that changes when a source file changes or a stored copy is lost, or None if a source is missing.

    The manifest stores this hash, so changing its inputs makes existing datasets stale.
    """
    if not sources.listing:
        return None
    directory = sources.directory
    stored_paths = []
    if directory.has_table(IMAGES):
        with closing(Database(directory.staging_directory, threads=1)) as db:
            db.create_parquet_view("images", directory.resolve_path(IMAGES.path))
            stored_paths = db.fetch_all("SELECT path FROM images WHERE sha256 IS NOT NULL")
    source_files = [
        (candidate.source_ref, candidate.file.size, candidate.file.timestamps_ns) if candidate.file else None
        for candidate in sources.listing.candidates
    ]
    stored_sizes = [get_file_size(f"{directory.root}/{path}") for (path,) in stored_paths]
    return hashlib.sha256(msgspec.json.encode((source_files, stored_sizes))).hexdigest()


def build_no_images_error(workspace: Workspace) -> KvqaError:
    """Summarize the rejects. An empty table is not written, because it would look as if no images were requested."""
    rows = workspace.db.fetch_all(
        """SELECT count(*), reason, min("where" || coalesce(' (' || detail || ')', ''))
           FROM rejects GROUP BY reason ORDER BY 1 DESC, 2"""
    )
    summary = "".join(
        f"\n  {count:,}  {describe_reject_reason(reason)}, such as {example}" for count, reason, example in rows
    )
    return KvqaError(f"{workspace.directory.root}: no image could be attached{summary}")


def _get_early_failure(candidate: ImageCandidate, match: AnchorMatch) -> Failure | None:
    """Return the failure, if any, that is known without reading or downloading the image."""
    if isinstance(match, Failure):
        return match
    return Failure(candidate.reject_reason) if candidate.reject_reason else None


def _load_verified_images(
    workspace: Workspace,
    candidates: Sequence[ImageCandidate],
    matches: Sequence[AnchorMatch],
    results: Sequence[VerificationResult],
) -> None:
    """Create `VERIFIED_IMAGES`, and reject the candidates that failed."""
    failures = []

    def generate_verified_rows() -> Iterator[tuple[object, ...]]:
        for candidate, match, result in zip(candidates, matches, results, strict=True):
            anchor_id = match if isinstance(match, str) else None
            if isinstance(result, Failure):
                detail = ": ".join(filter(None, (anchor_id, result.detail)))
                failures.append((result.reason, candidate.source_ref, detail or None))
                continue
            yield (
                anchor_id,
                candidate.source_ref,
                result.original_sha256,
                result.sha256,
                get_stored_path(result),
                result.phash,
                candidate.page_url or candidate.url,
                candidate.licence,
                candidate.credit,
                result.width,
                result.height,
            )

    workspace.db.load_records(VERIFIED_IMAGES, generate_verified_rows(), **VERIFIED_IMAGES.columns)
    workspace.db.load_records("failed_candidates", failures, reason="VARCHAR", source_ref="VARCHAR", detail="VARCHAR")
    workspace.reject_rows("FROM failed_candidates")


def _keep_existing_images(workspace: Workspace) -> dict[str, int]:
    """Keep the attached images whose anchor is still in the KB. Used when an image source no longer exists."""
    db, directory = workspace.db, workspace.directory
    if not directory.has_table(IMAGES):
        advice = "give their new location with `kvqa-build images --from`"
        raise KvqaError(f"{directory.root}: the image sources no longer exist; {advice}")
    db.create_parquet_view("previous_images", directory.root / IMAGES.path)
    db.create_table_as(
        "checked_images",
        "SELECT *, anchor_id IN (SELECT entity_id FROM entities WHERE is_anchor) AS has_anchor FROM previous_images",
    )
    workspace.reject_rows("SELECT 'anchor is not in the KB', path, anchor_id FROM checked_images WHERE NOT has_anchor")
    workspace.notes.append("The dataset keeps its copies of the images, because the image sources no longer exist.")
    db.create_view("remaining_images", "FROM checked_images WHERE has_anchor")
    return _write_images(workspace, images_table="remaining_images")


def _write_images(workspace: Workspace, *, images_table: TableName) -> dict[str, int]:
    db, notes = workspace.db, workspace.notes
    image_count = workspace.write_table(IMAGES, f"FROM {images_table}")
    [(anchor_count, licensed_count)] = db.fetch_all(
        f"SELECT count(DISTINCT anchor_id), count(licence) FROM {images_table}"
    )
    if not image_count:
        notes.append("No anchor has an image, so each anchor is treated as one image whose image_id is null.")
    elif missing_count := db.fetch_scalar("SELECT count(*) FROM entities WHERE is_anchor") - anchor_count:
        notes.append(f"{missing_count:,} anchors have no image, so they get no questions.")
    if licensed_count < image_count:
        notes.append(f"{image_count - licensed_count:,} images have no known licence.")
    return {"pictures": image_count, "pictured anchors": anchor_count}
