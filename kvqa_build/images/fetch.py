"""Get the verification result of each candidate: from the journal, or by reading or downloading the image."""

import hashlib
import os
from collections.abc import Collection, Iterable
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import KvqaError
from kvqa_build.images.candidates import ImageCandidate, LocalFile
from kvqa_build.images.sources import ImageSources
from kvqa_build.images.store import (
    Failure,
    ImageStore,
    ResultLookup,
    VerificationResult,
    get_url_key,
    verify_and_store,
)
from kvqa_build.images.verify import MAX_IMAGE_BYTES, TOO_LARGE_REASON
from kvqa_build.network.headers import parse_host

if TYPE_CHECKING:
    from kvqa_build.images.download import DownloadClient

_FILES_PER_TASK = 16  # The overhead of a task is about as large as the cost of verifying a small image.
_PREFETCHED_TASKS_PER_CORE = 8

_FileResult = tuple[str | None, VerificationResult]  # The SHA-256 is None if the file was not read.


def verify_local_files(
    workspace: Workspace, store: ImageStore, files: Iterable[LocalFile]
) -> dict[LocalFile, VerificationResult]:
    """Verify the files that the journal does not know. Threads suffice, because Pillow releases the GIL to decode."""
    keys = {file: _compute_file_key(file) for file in files}
    results = {file: result for file, key in keys.items() if (result := store.get_result(key))}
    pending_files = [file for file in keys if file not in results]

    def save_results(batch: list[LocalFile], batch_results: list[_FileResult]) -> None:
        for file, (sha256, result) in zip(batch, batch_results, strict=True):
            results[file] = result
            if sha256:
                store.put_entries({sha256: result, keys[file]: result})

    # The journal is not sent to the workers of a cluster.
    get_cached_result = None if workspace.scheduler else store.get_result
    completed_batches = workspace.executor.map_tasks(
        partial(_verify_batch, store.cache_directory, get_cached_result),
        (pending_files[start : start + _FILES_PER_TASK] for start in range(0, len(pending_files), _FILES_PER_TASK)),
        prefetch_count=_PREFETCHED_TASKS_PER_CORE,
        on_partial_result=save_results,
    )
    with (
        workspace.progress.open_progress_bar("Verifying images", len(pending_files)) as advance,
        closing(completed_batches),
    ):
        for batch, batch_results in completed_batches:
            save_results(batch, batch_results)
            advance(len(batch))
    return results


def _verify_batch(
    cache_directory: str, get_cached_result: ResultLookup | None, files: list[LocalFile]
) -> list[_FileResult]:
    def verify_file(file: LocalFile) -> _FileResult:
        if file.size > MAX_IMAGE_BYTES:
            return None, Failure(TOO_LARGE_REASON)
        try:
            with open(file.path, "rb") as stream:
                content = stream.read(file.size)
        except OSError as error:
            return None, Failure("file cannot be read", error.strerror or "", is_transient=True)
        return verify_and_store(content, cache_directory, get_cached_result)

    return list(map(verify_file, files))


def _compute_file_key(file: LocalFile) -> str:
    """Return the journal key of `file`. It is a hash, so that a shared dataset does not reveal local paths."""
    return hashlib.sha256(os.fsencode(f"{file.path} {file.size} {file.timestamps_ns}")).hexdigest()[:32]


class RemoteImageFetcher:
    """Lists the images that the KB refers to, and downloads URLs. The HTTP client is imported only when needed."""

    def __init__(
        self, workspace: Workspace, store: ImageStore, sources: ImageSources, *, contact: str | None, retry: bool
    ) -> None:
        self._workspace = workspace
        self._store = store
        self._sources = sources
        self._contact = contact
        self._retry = retry

    def list_candidates(self) -> list[ImageCandidate]:
        """Return the candidates of the sources `urls` and `commons`."""
        candidates = []
        if self._sources.get_locations("urls"):
            refs = self._read_image_refs("url", provider="a catalogue with a column of image URLs, or of Open Library")
            candidates += [ImageCandidate(url, [anchor_id], url=url) for anchor_id, url in refs]
        for api_url in self._sources.get_locations("commons"):
            candidates += self._list_wiki_candidates(api_url)
        return candidates

    def download_images(self, urls: Collection[str]) -> dict[str, VerificationResult]:
        store = self._store
        cached_results = {url: store.get_result(get_url_key(url)) for url in urls}
        results = {url: result for url, result in cached_results.items() if result and not self._needs_retry(result)}
        # URLs that have failed before come last. Otherwise they could get their host skipped in every run.
        pending_urls = sorted(
            cached_results.keys() - results.keys(), key=lambda url: (cached_results[url] is not None, url)
        )
        if not pending_urls:
            return results
        from kvqa_build.images.download import NOT_REQUESTED_REASONS

        with (
            closing(self._create_client()) as client,
            self._workspace.progress.open_progress_bar("Downloading", len(pending_urls)) as advance,
        ):

            def save_response(url: str, response: bytes | Failure) -> None:
                if isinstance(response, bytes):
                    results[url] = store.add_image(get_url_key(url), response)
                else:
                    results[url] = response
                    if response.reason not in NOT_REQUESTED_REASONS:
                        store.put_entries({get_url_key(url): response})
                advance(1)

            client.fetch_urls(pending_urls, save_response)
        return results

    def _needs_retry(self, result: VerificationResult) -> bool:
        return isinstance(result, Failure) and (result.is_transient or self._retry)

    def _read_image_refs(self, kind: str, *, provider: str) -> list[tuple[str, str]]:
        """Return the KB's (anchor_id, ref) pairs of `kind`. If there are none, tell the user to crawl `provider`."""
        refs = self._workspace.db.fetch_all(
            "SELECT DISTINCT anchor_id, ref FROM picture_refs WHERE kind = $kind", kind=kind
        )
        if not refs:
            message = f"The KB has no image references of the kind {kind!r}. They come from a crawl of {provider}."
            if len(self._sources.settings.origins) == 1 and self._sources.is_requested:
                raise KvqaError(f"{self._workspace.directory.root}: {message}")
            self._workspace.notes.append(message)
        return refs

    def _list_wiki_candidates(self, api_url: str) -> list[ImageCandidate]:
        from kvqa_build.images.commons import fetch_wiki_files

        refs = self._read_image_refs("commons", provider="Wikidata, with the properties under the domain's `pictures`")
        with closing(self._create_client()) as client:
            wiki_files = fetch_wiki_files(
                api_url,
                sorted({file_name for _, file_name in refs}),
                client=client,
                store=self._store,
                progress=self._workspace.progress,
                retry=self._retry,
            )
        candidates = []
        for anchor_id, file_name in refs:
            candidate = ImageCandidate(f"File:{file_name}", [anchor_id])
            if isinstance(wiki_file := wiki_files[file_name], Failure):
                candidate.reject_reason = wiki_file.reason
            else:
                candidate.url = wiki_file.download_url
                candidate.page_url = wiki_file.page_url
                candidate.licence = wiki_file.licence
                candidate.credit = wiki_file.credit
            candidates.append(candidate)
        return candidates

    def _create_client(self) -> "DownloadClient":
        from kvqa_build.images.download import DownloadClient

        wiki_hosts = [parse_host(api_url) for api_url in self._sources.get_locations("commons")]
        allow_private = self._sources.settings.allow_private
        return DownloadClient(self._contact, allow_private=allow_private, trusted_hosts=wiki_hosts)
