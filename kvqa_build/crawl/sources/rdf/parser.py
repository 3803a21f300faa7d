"""Parse an RDF file in the syntax that its extension indicates."""

import mmap
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from xml.parsers import expat

from kvqa_build.crawl.sources.decompress import decompress_file
from kvqa_build.errors import InputError
from kvqa_build.inputs.streams import get_file_format

if TYPE_CHECKING:
    from pyoxigraph import Quad

# The values are the extensions by which pyoxigraph names the syntaxes.
_SYNTAX_BY_EXTENSION = {
    **{extension: extension for extension in ("ttl", "nt", "nq", "trig", "n3", "rdf", "jsonld")},
    "owl": "rdf",
    "xml": "rdf",
    "json": "jsonld",
}
_BASE_IRI = "file:///"  # With the file's own path as the base, the ids would depend on the file's location.
# Remote contexts are never fetched. Most JSON-LD refers to that of schema.org, so the relevant part of it is inlined.
_REMOTE_SCHEMA_CONTEXT = re.compile(rb'("@context"\s*:\s*\[?\s*)"https?:\\?/\\?/schema\.org(?:\\?/)?"')
_INLINE_SCHEMA_CONTEXT = rb'\1{"@vocab": "http://schema.org/", "id": "@id", "type": "@type"}'


class RdfFile:
    def __init__(self, path: Path, temp_directory: Path) -> None:
        if not (syntax := _SYNTAX_BY_EXTENSION.get(get_file_format(path).removeprefix("."))):
            extensions = ", ".join(f".{extension}" for extension in _SYNTAX_BY_EXTENSION)
            raise InputError(path, f"the extension does not indicate an RDF syntax; use one of {extensions}")
        self._path = path
        self._syntax = syntax
        self._temp_path = temp_directory / "graph"
        decompress_file(path, self._temp_path)
        if syntax == "jsonld":
            content = self._temp_path.read_bytes()
            self._temp_path.write_bytes(_REMOTE_SCHEMA_CONTEXT.sub(_INLINE_SCHEMA_CONTEXT, content))
        elif syntax == "rdf":
            self._validate_xml()

    def contains_text(self, text: str) -> bool:
        if not self._temp_path.stat().st_size:  # mmap fails on an empty file.
            return False
        with self._temp_path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(text.encode()) >= 0

    def has_predicate(self, namespace: str, local_name: str) -> bool:
        if not self.contains_text(namespace):  # This is much faster than parsing.
            return False
        return any(quad.predicate.value == namespace + local_name for quad in self.iterate_quads())

    def iterate_quads(self) -> Iterator["Quad"]:
        from pyoxigraph import RdfFormat, parse

        rdf_format = RdfFormat.from_extension(self._syntax)
        try:
            # The parser is lenient, because Wikidata and DBpedia have language tags and IRIs that the standards forbid.
            yield from parse(path=self._temp_path, format=rdf_format, base_iri=_BASE_IRI, lenient=True)
        except SyntaxError as error:
            if "remote context" in error.msg or "LoadDocumentCallback" in error.msg:
                cause = "has a remote @context, which is never fetched; copy the context into the file"
            else:
                cause = f"is truncated, or is not valid RDF ({error.msg})"
            raise InputError(self._path, cause, f"line {error.lineno}" if error.lineno else "") from None

    def _validate_xml(self) -> None:
        """Detect a truncated file, because the RDF parser accepts missing closing tags."""
        try:
            with self._temp_path.open("rb") as file:
                expat.ParserCreate().ParseFile(file)
        except expat.ExpatError as error:
            cause = f"is truncated, or is not valid XML ({expat.ErrorString(error.code)})"
            raise InputError(self._path, cause, f"line {error.lineno}") from None
