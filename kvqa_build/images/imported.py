"""Attach image files to an imported dataset. Duplicates are kept, because an import must not alter its images."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from kvqa_build.domain.schema import Domain
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import KvqaError
from kvqa_build.images.attach import build_no_images_error, hash_image_listing
from kvqa_build.images.candidates import ImageCandidate, LocalFile
from kvqa_build.images.fetch import verify_local_files
from kvqa_build.images.settings import ImageSettings
from kvqa_build.images.sources import ImageSources
from kvqa_build.images.store import Failure, VerificationResult, get_stored_path, open_image_store
from kvqa_build.images.verify import ImageMetadata
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.manifest import Source
from kvqa_build.storage.schemas import IMAGES

_FILE_COLUMNS = {
    name: IMAGES.columns[name] for name in ("image_id", "source_ref", "sha256", "path", "phash", "width", "height")
}


class ImportedImages:
    """The image directories of an import. This implements the import stage's `ImageAttacher`."""

    def __init__(
        self, directory: DatasetDirectory, image_directories: Sequence[str], domain: Domain, *, is_requested: bool
    ) -> None:
        settings = ImageSettings(tuple(Source("folder", location) for location in image_directories))
        self._sources = ImageSources(directory, settings, domain, is_requested=is_requested)

    def attach_images(self, workspace: Workspace) -> dict[str, int]:
        """Fill in the file columns of the images table that the import has just written."""
        db, directory = workspace.db, workspace.directory
        if not self._sources.listing:
            advice = "import again, and give their new location with --images"
            raise KvqaError(f"{directory.root}: the image directories of the import no longer exist; {advice}")
        db.create_parquet_view("staged_images", directory.resolve_path(IMAGES.path))
        db.create_table_as("imported_images", "FROM staged_images")  # copied, because the file is overwritten below
        image_paths = db.fetch_all("SELECT image_id, path FROM imported_images")
        candidates_by_id = dict(_find_candidates(image_paths, self._sources.listing.candidates))
        files = (
            candidate.file for candidates in candidates_by_id.values() for candidate in candidates if candidate.file
        )
        with open_image_store(directory.root, workspace.threads) as store:
            file_results = verify_local_files(workspace, store, files)
        attached_count = _load_image_files(workspace, candidates_by_id, file_results)
        if not attached_count:
            raise build_no_images_error(workspace)
        store.set_attached_paths({path for (path,) in db.fetch_all("SELECT path FROM image_files")}, directory)
        workspace.write_table(
            IMAGES,
            """SELECT image_files.*, anchor_id, url, licence, credit
               FROM image_files JOIN imported_images USING (image_id)
               UNION ALL BY NAME FROM imported_images ANTI JOIN image_files USING (image_id)""",
        )
        if missing_count := len(candidates_by_id) - attached_count:
            workspace.notes.append(f"{missing_count:,} images have no file. Their rows and questions are kept.")
        return {"pictures with a file": attached_count}

    def compute_listing_hash(self) -> str | None:
        return hash_image_listing(self._sources)


def _find_candidates(
    image_paths: Sequence[tuple[str, str | None]], candidates: Sequence[ImageCandidate]
) -> Iterator[tuple[str, list[ImageCandidate]]]:
    """For each (image_id, path), yield the id with the candidates of the first of these rules that finds any.

    1. The file name without its extension is the `image_id`.
    2. The file's path ends with the image's path.
    3. The image's path ends with the file's path inside its source directory, and no other image's path does.
    """
    by_stem, by_path_suffix, by_relative_path = defaultdict(list), defaultdict(list), defaultdict(list)
    for candidate in candidates:
        suffixes = _list_path_suffixes(candidate.source_ref)
        by_stem[suffixes[-1].rpartition(".")[0]].append(candidate)
        by_relative_path[suffixes[1]].append(candidate)  # `source_ref` starts with the name of the source directory
        for suffix in suffixes:
            by_path_suffix[suffix].append(candidate)
    suffix_counts = Counter(suffix for _, path in image_paths for suffix in _list_path_suffixes(path))
    for image_id, path in image_paths:
        suffixes = _list_path_suffixes(path)
        rule_matches = (
            by_stem.get(image_id),
            by_path_suffix.get(suffixes[0]) if suffixes else None,
            *(by_relative_path.get(suffix) for suffix in suffixes if suffix_counts[suffix] == 1),
        )
        yield image_id, next(filter(None, rule_matches), [])


def _list_path_suffixes(path: str | None) -> list[str]:
    """For `a/b/c`, return `a/b/c`, `b/c` and `c`."""
    parts = [part for part in (path or "").replace("\\", "/").split("/") if part not in ("", ".")]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _load_image_files(
    workspace: Workspace,
    candidates_by_id: Mapping[str, Sequence[ImageCandidate]],
    file_results: Mapping[LocalFile, VerificationResult],
) -> int:
    """Create table `image_files` of the images that have a valid file, and reject the others. Return its row count."""
    rows, failures = [], []
    for image_id, candidates in candidates_by_id.items():
        source_ref, result = _select_file(candidates, file_results)
        if isinstance(result, Failure):
            detail = ": ".join(filter(None, (source_ref, result.detail)))
            failures.append((result.reason, image_id, detail or None))
        else:
            path = get_stored_path(result)
            rows.append((image_id, source_ref, result.sha256, path, result.phash, result.width, result.height))
    workspace.db.load_records("image_files", rows, **_FILE_COLUMNS)
    workspace.db.load_records("images_without_file", failures, reason="VARCHAR", image_id="VARCHAR", detail="VARCHAR")
    workspace.reject_rows("FROM images_without_file")
    return len(rows)


def _select_file(
    candidates: Sequence[ImageCandidate], file_results: Mapping[LocalFile, VerificationResult]
) -> tuple[str, VerificationResult]:
    """Return the `source_ref` and result of the only valid image among `candidates`, or else a failure.

    A file that is not an image, such as `<image_id>.json`, does not make the choice ambiguous.
    """
    results = [(candidate.source_ref, file_results[candidate.file]) for candidate in candidates if candidate.file]
    images_by_hash: dict[str, tuple[str, ImageMetadata]] = {}
    for source_ref, result in results:
        if isinstance(result, ImageMetadata):
            images_by_hash.setdefault(result.sha256, (source_ref, result))
    if len(images_by_hash) > 1:
        source_refs = sorted(source_ref for source_ref, _ in images_by_hash.values())
        return ", ".join(source_refs), Failure("several different files fit")
    if images_by_hash:
        return next(iter(images_by_hash.values()))
    return results[0] if results else ("", Failure("no file has its id or path"))
