"""Parse the image sources that the user names, and list the candidates in those that are directories or tables."""

import mimetypes
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from kvqa_build.domain.schema import CatalogueMapping, Domain
from kvqa_build.errors import InputError, KvqaError, MissingInputError
from kvqa_build.images.candidates import ImageCandidate, stat_regular_file
from kvqa_build.images.settings import ImageSettings
from kvqa_build.images.store import CACHE_DIRECTORY, STORED_PATH_PATTERN
from kvqa_build.inputs.id_columns import IdColumnResolver, IdColumns
from kvqa_build.inputs.identifiers import ID_COLUMNS, UNTYPED_ID_COLUMNS, extract_ids
from kvqa_build.inputs.tables import TextTable, read_table, validate_renames_known, validate_renames_used
from kvqa_build.network.headers import is_ascii_http_url
from kvqa_build.storage.directory import DatasetDirectory, to_absolute_path
from kvqa_build.storage.manifest import Source

COMMONS_API = "https://commons.wikimedia.org/w/api.php"

_IMAGE_COLUMNS = (
    "image", "path", "image_path", "file", "file_name", "image_file", "picture", "photo", "image_url", "url"
)  # fmt: skip
_LICENCE_COLUMNS = ("licence", "license")
_CREDIT_COLUMNS = ("credit", "attribution", "photographer")
_URL_SCHEME_PATTERN = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_NUMBER_SUFFIX_PATTERN = re.compile(r"_\d+$")
_MISSING_FILE_REASON = "no such file"


def parse_image_source(argument: str | Path, directory: DatasetDirectory) -> Source:
    """Parse a value of `--from`. A directory named `commons` or `urls` must be written `./commons` or `./urls`."""
    if argument == "urls":
        return Source("urls", "")
    kind, separator, url = argument.partition("=") if isinstance(argument, str) else ("", "", "")
    if kind == "commons":
        if separator and not (is_ascii_http_url(url) and "@" not in url):
            raise KvqaError(
                f"commons=API_URL requires the http(s) URL of a wiki's api.php, without a user or password, got {url!r}"
            )
        return Source(kind, url or COMMONS_API)
    if argument == "" or not (path := to_absolute_path(argument)).exists():
        raise MissingInputError(
            Path(argument), "no such directory or table; the other image sources are commons and urls"
        )
    if path.is_dir():
        return Source("folder", directory.to_manifest_path(path.resolve()))
    mime_type, _ = mimetypes.guess_type(path.name)
    if mime_type and mime_type.startswith("image/"):
        raise InputError(path, "is a single image; give the directory that contains it, or a table that lists it")
    return Source("table", directory.to_manifest_path(path))


@dataclass(frozen=True)
class ImageListing:
    candidates: list[ImageCandidate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ImageSources:
    directory: DatasetDirectory
    settings: ImageSettings
    domain: Domain
    is_requested: bool  # whether the settings come from the current command, and not from the manifest

    def get_locations(self, kind: str) -> list[str]:
        return [source.location for source in self.settings.origins if source.kind == kind]

    @property
    def table_paths(self) -> list[str]:
        """The manifest paths of the source tables that exist."""
        return [path for path in self.get_locations("table") if self.directory.resolve_path(path).is_file()]

    @cached_property
    def listing(self) -> ImageListing | None:
        """The current content of the directories and tables. None if a source from the manifest no longer exists."""
        listing = ImageListing()
        parser = _ImageTableParser(self.domain)
        renames = self.settings.columns
        used_renames: set[str] = set()
        validate_renames_known(renames, parser.known_columns)
        try:
            for source in self.settings.origins:
                path = self.directory.root / source.location
                if source.kind == "folder":
                    listing.candidates.extend(_list_directory(self.directory, path))
                elif source.kind == "table":
                    table = read_table(path, parser.known_columns, renames, parser.headerless_columns)
                    listing.candidates.extend(parser.parse_table(path, table))
                    listing.notes.extend(table.notes)
                    used_renames.update(table.renamed_columns)
        except MissingInputError:
            if self.is_requested:
                raise
            return None
        validate_renames_used(renames, used_renames)
        return listing


def _list_directory(dataset_directory: DatasetDirectory, source_directory: Path) -> list[ImageCandidate]:
    candidates = []
    for relative_path, path in _walk_directory(
        dataset_directory, str(source_directory), prefix="", ancestors={os.path.realpath(source_directory)}
    ):
        file = stat_regular_file(path)
        candidate = ImageCandidate(
            source_ref=_replace_undecodable_bytes(f"{source_directory.name}/{relative_path}"),
            ids=_extract_ids_from_path(_replace_undecodable_bytes(relative_path)),
            file=file,
            reject_reason=None if file else _MISSING_FILE_REASON,
        )
        candidates.append(candidate)
    if not candidates:
        raise MissingInputError(source_directory, "the directory contains no files")
    return sorted(candidates, key=lambda candidate: candidate.source_ref)


def _walk_directory(
    dataset_directory: DatasetDirectory, path: str, *, prefix: str, ancestors: set[str]
) -> Iterator[tuple[str, str]]:
    """Yield the relative and full path of each file under `path`, except for the dataset's own copies of images.

    Symbolic links are followed, unless they point to one of `ancestors`.
    """
    try:
        entries = list(os.scandir(path))
    except (FileNotFoundError, NotADirectoryError):
        raise MissingInputError(Path(path), "no such directory") from None
    dataset_prefix = f"{dataset_directory.root}{os.sep}"
    skipped_directories = {*ancestors, dataset_prefix + CACHE_DIRECTORY, str(dataset_directory.staging_directory)}
    for entry in entries:
        if not entry.is_dir():
            if not STORED_PATH_PATTERN.fullmatch(entry.path.removeprefix(dataset_prefix).replace(os.sep, "/")):
                yield prefix + entry.name, entry.path
        elif (real_path := os.path.realpath(entry)) not in skipped_directories:
            yield from _walk_directory(
                dataset_directory, entry.path, prefix=f"{prefix}{entry.name}/", ancestors={*ancestors, real_path}
            )


def _replace_undecodable_bytes(path: str) -> str:
    return path.encode(errors="replace").decode()


def _extract_ids_from_path(relative_path: str) -> list[str]:
    """Return the ids in the first path component that has any.

    A plain number counts only in the first component, and only if there is no other id. The numbers in
    `tt0085334/1.jpg` and `2015/tt0085334.jpg` are therefore not ids.
    """
    *directory_names, file_name = relative_path.split("/")
    stem = file_name.rpartition(".")[0] or file_name
    components = [*directory_names, _NUMBER_SUFFIX_PATTERN.sub("", stem)]
    return next(filter(None, map(extract_ids, components)), None) or _extract_unprefixed_ids(components[0])


def _extract_unprefixed_ids(text: str) -> list[str]:
    """Interpret `text`, whose form shows no scheme, as an IMDb id and as an ASIN."""
    return [*extract_ids(text, "imdb"), *extract_ids(text, "asin")]


class _ImageTableParser:
    """Recognizes the default column names, and those of the domain's catalogues."""

    def __init__(self, domain: Domain) -> None:
        catalogue = domain.sources.catalogue or CatalogueMapping(name=())
        self._id_resolver = IdColumnResolver(catalogue.ids)
        self._image_columns = (*_IMAGE_COLUMNS, *catalogue.pictures)
        self.headerless_columns = catalogue.headerless
        self.known_columns = list(
            dict.fromkeys((*self._image_columns, *self._id_resolver.known_names, *_LICENCE_COLUMNS, *_CREDIT_COLUMNS))
        )

    def parse_table(self, path: Path, table: TextTable) -> list[ImageCandidate]:
        id_columns = self._id_resolver.find_columns(table)
        image_indices = table.find_column_indices(self._image_columns)
        licence_indices = table.find_column_indices(_LICENCE_COLUMNS)
        credit_indices = table.find_column_indices(_CREDIT_COLUMNS)
        if not image_indices:
            cause = "no column contains image paths or URLs; map your column with --column image=YOURS"
            raise InputError(path, cause, "header")
        if not id_columns:
            default_names = ", ".join(names[0] for names in ID_COLUMNS.values())
            advice = f"name your column one of {default_names}, or map it with --column id=YOURS"
            raise InputError(path, f"no column contains anchor ids; {advice}", "header")
        # A column named `id` may contain row numbers, so plain numbers count only if the user has mapped the column.
        allow_unprefixed = not set(table.renamed_columns).isdisjoint(UNTYPED_ID_COLUMNS)
        id_indices = [*id_columns.typed_indices, *id_columns.untyped]
        base_directory = str(path.parent)
        candidates = []
        for _, row in table.rows:
            cells = [cell.strip() for cell in row]
            image_refs = [cells[index] for index in image_indices if cells[index]]
            candidate = ImageCandidate(
                source_ref=image_refs[0] if image_refs else path.name,
                ids=_extract_row_ids(cells, id_columns, allow_unprefixed=allow_unprefixed),
                raw_id=_get_first_value(cells, id_indices),
                licence=" ".join(_get_first_value(cells, licence_indices).split()) or None,
                credit=" ".join(_get_first_value(cells, credit_indices).split()) or None,
            )
            _resolve_image_refs(candidate, image_refs, base_directory)
            candidates.append(candidate)
        if not candidates:
            raise InputError(path, "lists no images")
        if not any(candidate.file or candidate.url for candidate in candidates):
            example_path = path.parent / candidates[0].source_ref
            raise MissingInputError(path, f"none of the listed images exists, such as {example_path}")
        return candidates


def _get_first_value(cells: Sequence[str], indices: Sequence[int]) -> str:
    """Return the first of these cells that is not empty, or else an empty string."""
    return next((cells[index] for index in indices if cells[index]), "")


def _extract_row_ids(cells: Sequence[str], id_columns: IdColumns, *, allow_unprefixed: bool) -> list[str]:
    ids = id_columns.extract_typed_ids(cells)
    for index in id_columns.untyped:
        ids += extract_ids(cells[index]) or (_extract_unprefixed_ids(cells[index]) if allow_unprefixed else [])
    return ids


def _resolve_image_refs(candidate: ImageCandidate, image_refs: Sequence[str], base_directory: str) -> None:
    """Set the `file` and `url` of `candidate` from the paths and URLs in its row, or else its `reject_reason`.

    If a row has both, the URL records the origin of the file, and is downloaded only if the file does not exist.
    """
    candidate.url = next(filter(_URL_SCHEME_PATTERN.match, image_refs), None)
    paths = (
        os.path.join(base_directory, path)
        for ref in image_refs
        if not _URL_SCHEME_PATTERN.match(ref)
        for path in (ref, ref.replace("\\", "/"))
    )
    candidate.file = next(filter(None, map(stat_regular_file, paths)), None)
    if candidate.file:
        return
    if candidate.url:
        candidate.source_ref = candidate.url
    else:
        candidate.reject_reason = _MISSING_FILE_REASON if image_refs else "row has no path or URL"
