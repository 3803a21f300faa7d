"""Read IMDb's non-commercial datasets, which are tab-separated files without quoting."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kvqa_build.crawl.sources.base import SourceContext, SourceReader
from kvqa_build.crawl.sources.decompress import TsvFile, decompress_file
from kvqa_build.errors import InputError, MissingInputError
from kvqa_build.progress import ProgressCallback

_REQUIRED_COLUMNS = {
    "title.basics": (
        "tconst",
        "titleType",
        "primaryTitle",
        "originalTitle",
        "startYear",
        "endYear",
        "runtimeMinutes",
        "genres",
    ),
    "name.basics": ("nconst", "primaryName", "birthYear", "deathYear"),
    "title.crew": ("tconst", "directors", "writers"),
    "title.principals": ("tconst", "nconst", "category"),
}
_MAX_HEADER_CHARACTERS = 10_000


def find_imdb_files(directory: Path) -> dict[str, Path]:
    """Map names such as `title.basics` to their paths. One of `title.crew` and `title.principals` may be missing."""
    if directory.exists() and not directory.is_dir():
        raise MissingInputError(directory, "is a file; specify the directory that contains IMDb's files")
    if not directory.exists():
        raise MissingInputError(directory, "no such directory")
    paths = {}
    for file_name in _REQUIRED_COLUMNS:
        candidate_paths = (directory / f"{file_name}.tsv{suffix}" for suffix in (".gz", "", ".bz2"))
        if path := next(filter(Path.is_file, candidate_paths), None):
            paths[file_name] = path
    credits_file_name = "title.principals" if "title.principals" in paths else "title.crew"
    for file_name in ("title.basics", "name.basics", credits_file_name):
        if file_name not in paths:
            cause = "no such file; download it from datasets.imdbws.com"
            raise MissingInputError(directory / f"{file_name}.tsv.gz", cause)
    return paths


class ImdbReader(SourceReader):
    mapping_name = "imdb"

    def __init__(self, context: SourceContext) -> None:
        super().__init__(context)
        mapping = context.domain.sources.imdb
        assert mapping
        self.empty_selection_reason = f"none of its titles is of type {' or '.join(mapping.title_types)}"
        self._files = self._decompress_files(find_imdb_files(context.path))
        self.db.load_pairs("relation_fields", mapping.relations, "relation", "field")
        self.db.create_table_as("title_types", "SELECT unnest($types) AS titleType", types=list(mapping.title_types))
        column_list = ", ".join(_REQUIRED_COLUMNS["title.basics"])
        self._load_file(
            "title.basics", f"SELECT 'imdb:' || tconst AS entity_id, {column_list} FROM tsv_rows", output_table="titles"
        )

    def build_selection_query(self) -> str:
        self.workspace.reject_rows_in_bulk(
            "SELECT 'title of another type', titleType, tconst FROM titles ANTI JOIN title_types USING (titleType)"
        )
        return "SELECT entity_id FROM titles SEMI JOIN title_types USING (titleType)"

    def build_id_query(self) -> str:
        return "SELECT entity_id, entity_id FROM titles WHERE entity_id IN (FROM requested_ids)"

    def build_name_query(self) -> str:
        return """SELECT entity_id, unnest(list_distinct([primaryTitle, originalTitle])),
                         coalesce(titleType IN (FROM title_types), false) FROM titles"""

    def read_anchors(self) -> None:
        with self.workspace.progress.open_progress_bar("Reading IMDb", 4) as advance:
            self._read_titles()
            advance(1)
            self._read_credits()
            advance(2)
            self._read_people()
            advance(1)

    def _decompress_files(self, paths: dict[str, Path]) -> dict[str, TsvFile]:
        """Decompress before reading, because isal verifies the CRC and DuckDB reads uncompressed text on all cores."""
        workspace = self.workspace
        for file_name in sorted(_REQUIRED_COLUMNS.keys() - paths.keys()):
            workspace.notes.append(
                f"The IMDb directory has no {file_name}.tsv.gz, so the relations that depend on it get no questions."
            )
        sizes = {file_name: path.stat().st_size for file_name, path in paths.items()}
        file_names = sorted(sizes, key=sizes.__getitem__, reverse=True)
        with (
            workspace.progress.open_progress_bar("Decompressing IMDb", sum(sizes.values())) as advance,
            ThreadPoolExecutor(workspace.threads) as pool,
        ):
            files = pool.map(lambda file_name: self._decompress_file(file_name, paths[file_name], advance), file_names)
            return dict(zip(file_names, files, strict=True))

    def _decompress_file(self, file_name: str, path: Path, advance: ProgressCallback) -> TsvFile:
        decompressed_path = self.workspace.temp_directory / f"{self.context.source_index}-{file_name}"
        has_final_newline = decompress_file(path, decompressed_path, advance)
        with decompressed_path.open(encoding="utf-8", errors="replace") as file:
            header = file.readline(_MAX_HEADER_CHARACTERS).rstrip("\r\n").split("\t")
        if missing_columns := [column for column in _REQUIRED_COLUMNS[file_name] if column not in header]:
            cause = f"the header lacks {', '.join(missing_columns)}; check that this file is IMDb's {file_name}"
            raise InputError(path, cause, "line 1")
        # A compressed file has a checksum. In an uncompressed file, a missing newline is the only sign of truncation.
        if path.suffix == ".tsv" and not has_final_newline:
            raise InputError(path, "the file is truncated, or lacks the final line break", "last line")
        return TsvFile(path, decompressed_path, header, has_header=True)

    def _load_file(self, file_name: str, query: str, *, output_table: str) -> None:
        """Create `output_table` from `query`, which reads the file as `tsv_rows`. A missing file has no rows."""
        if file := self._files.get(file_name):
            with self.db.preserve_join_order():
                file.create_table(self.db, query, output_table=output_table)
            file.decompressed_path.unlink()
        else:
            null_columns = ", ".join(f"NULL::VARCHAR AS {column}" for column in _REQUIRED_COLUMNS[file_name])
            self.db.create_table_as(output_table, f"WITH tsv_rows AS (SELECT {null_columns} LIMIT 0) {query}")

    def _read_titles(self) -> None:
        self.db.create_table_as("titles", "FROM titles SEMI JOIN requested_anchors USING (entity_id)")
        self.context.add_entities(
            """SELECT entity_id, primaryTitle AS label, [originalTitle] AS aliases, true AS is_anchor,
                      [entity_id] AS external_ids FROM titles"""
        )
        self._add_column_claims("title.basics", "startYear, endYear, runtimeMinutes, genres", input_table="titles")

    def _read_credits(self) -> None:
        self._load_file(
            "title.crew",
            "SELECT tconst, directors, writers FROM tsv_rows WHERE tconst IN (SELECT tconst FROM titles)",
            output_table="crew_lists",
        )
        self._load_file(
            "title.principals",
            """SELECT tconst, nconst, 'title.principals' AS file_name,
                      CASE category WHEN 'director' THEN 'directors' WHEN 'writer' THEN 'writers' ELSE category END
                          AS field
               FROM tsv_rows SEMI JOIN titles USING (tconst)""",
            output_table="credits",
        )
        self.db.create_table_as(
            "crew_credits",
            """SELECT tconst, unnest(split(person_ids, ',')) AS nconst, 'title.crew' AS file_name, field
               FROM crew_lists UNPIVOT (person_ids FOR field IN (directors, writers))""",
        )
        # title.principals lists only the main contributors, each with one job. title.crew should list all directors
        # and writers, so it takes precedence, and a name that it lacks shows that its list is incomplete.
        self.context.add_claims(
            """SELECT DISTINCT 'imdb:' || tconst AS subject_id, relation,
                      'no question: title.crew lacks a name in title.principals' AS reject_reason
               FROM credits JOIN relation_fields USING (field) ANTI JOIN crew_credits USING (tconst, nconst, field)
               WHERE field IN ('directors', 'writers')"""
        )
        self.db.execute(
            """DELETE FROM credits
               WHERE field IN ('directors', 'writers') AND tconst IN (SELECT tconst FROM crew_lists);
               INSERT INTO credits FROM crew_credits;
               DELETE FROM credits WHERE field NOT IN (SELECT field FROM relation_fields)"""
        )
        self.context.add_claims(
            """SELECT 'imdb:' || tconst AS subject_id, relation, 'imdb:' || nconst AS object_id,
                      file_name || '/' || tconst AS source_ref
               FROM credits JOIN relation_fields USING (field)"""
        )

    def _read_people(self) -> None:
        self._load_file(
            "name.basics",
            """SELECT 'imdb:' || nconst AS entity_id, primaryName, birthYear, deathYear FROM tsv_rows
               WHERE nconst IN (SELECT nconst FROM credits) AND primaryName IS NOT NULL""",
            output_table="people",
        )
        self.context.add_entities("SELECT entity_id, primaryName AS label, [entity_id] AS external_ids FROM people")
        self._add_column_claims("name.basics", "birthYear, deathYear", input_table="people")

    def _add_column_claims(self, file_name: str, column_list: str, *, input_table: str) -> None:
        """Add a claim for each comma-separated value in those columns of `column_list` that the domain maps."""
        self.context.add_claims(
            f"""SELECT entity_id AS subject_id, relation, coalesce(parsed_value, text) AS value,
                       $file_name || '/' || get_local_id(entity_id) AS source_ref,
                       if(parsed_value IS NULL, 'value is not a ' || datatype, NULL) AS reject_reason
                FROM (SELECT *, CASE datatype WHEN 'date' THEN convert_year_to_iso(try_cast(text AS INTEGER))
                                              WHEN 'quantity' THEN try_cast(text AS UINTEGER)::VARCHAR
                                              ELSE text END AS parsed_value
                      FROM (SELECT entity_id, field, unnest(split(cell, ',')) AS text
                            FROM {input_table} UNPIVOT (cell FOR field IN ({column_list})))
                      JOIN relation_fields USING (field) JOIN domain_relations USING (relation))""",
            file_name=file_name,
        )
