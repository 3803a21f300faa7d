"""Write the tables of words, links, word proposals and legibility."""

from collections.abc import Iterable, Iterator

from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.linking.document import OcrDocument
from kvqa_build.linking.lexicon import NameIndex, NameMatch
from kvqa_build.linking.multipass import ReadResult
from kvqa_build.linking.proposals import MIN_PROPOSAL_SIMILARITY, match_anchor_name, propose_names
from kvqa_build.storage.schemas import LEGIBILITY, LINKS, WORD_PROPOSALS, WORDS

_Row = tuple[object, ...]


def write_read_tables(
    workspace: Workspace, names: NameIndex, results: Iterable[tuple[str, ReadResult]]
) -> dict[str, int]:
    """Write the tables from pairs of an `image_id` and its result, and return the counts of the stage.

    Each table also remains in the database, under its stored name.
    """
    db = workspace.db
    anchor_ids_by_image = dict(db.fetch_all("SELECT image_id, anchor_id FROM images"))
    link_rows: list[_Row] = []
    proposal_rows: list[_Row] = []
    own_name_rows: list[_Row] = []

    def generate_word_rows() -> Iterator[_Row]:
        """The words are too many to hold in memory, so they are streamed, and the lists are filled as a side effect."""
        for image_id, (words, document, links) in results:
            link_rows.extend((image_id, link.anchor_id, rank, link.score) for rank, link in enumerate(links, 1))
            proposal_rows.extend(
                (image_id, anchor_id, rank, *_get_match_columns(match, document))
                for rank, (anchor_id, match) in enumerate(propose_names(names, document).items(), 1)
            )
            if own_match := match_anchor_name(names, document, anchor_ids_by_image[image_id]):
                own_name_rows.append((image_id, *_get_match_columns(own_match, document)))
            yield from ((image_id, position, *word) for position, word in enumerate(words, 1))

    for table, rows in ((WORDS, generate_word_rows()), (LINKS, link_rows), (WORD_PROPOSALS, proposal_rows)):
        db.load_records(table.name, rows, **table.columns)
        workspace.write_table(table, f"FROM {table.name}")
    db.create_table_as(
        "unread_images", "SELECT image_id FROM images ANTI JOIN words USING (image_id) WHERE sha256 IS NULL"
    )
    workspace.reject_rows("SELECT 'picture has no file', image_id, NULL FROM unread_images")
    _write_legibility(workspace, own_name_rows)
    return _count_results(db, has_names=bool(names.keys))


def _get_match_columns(match: NameMatch, document: OcrDocument) -> tuple[float, str, str]:
    """Return the columns `score`, `name` and `text`."""
    return match.similarity, match.name.original_text, document.get_original_text(match.span)


def _write_legibility(workspace: Workspace, own_name_rows: Iterable[_Row]) -> None:
    """Omit the images that were not read, and those whose anchor has no name because its label is its id."""
    db = workspace.db
    db.load_records(
        "own_name_matches", own_name_rows, image_id="VARCHAR", score="DOUBLE", name="VARCHAR", text="VARCHAR"
    )
    db.create_table_as(
        "legibility",
        """SELECT image_id, anchor_id, coalesce(score = 1, false) AS found_raw,
                  coalesce(score >= $min_similarity, false) AS found_corrected, coalesce(score, 0) AS score, name, text
           FROM images LEFT JOIN own_name_matches USING (image_id)
           WHERE anchor_id NOT IN (SELECT entity_id FROM entities WHERE label = entity_id)
             AND image_id NOT IN (FROM unread_images)""",
        min_similarity=MIN_PROPOSAL_SIMILARITY,
    )
    workspace.write_table(LEGIBILITY, "FROM legibility")


def _count_results(db: Database, *, has_names: bool) -> dict[str, int]:
    queries_by_label = {
        "pictures": "FROM images ANTI JOIN unread_images USING (image_id)",
        "words": "FROM words",
        "with no text": "FROM images ANTI JOIN unread_images USING (image_id) ANTI JOIN words USING (image_id)",
    }
    if has_names:
        queries_by_label |= {
            "show their anchor's name": "FROM legibility WHERE found_raw",
            "after correction": "FROM legibility WHERE found_corrected",
            "linked": "FROM links WHERE rank = 1",
            "to their own anchor": "FROM links JOIN images USING (image_id, anchor_id) WHERE rank = 1",
        }
    return {label: db.fetch_scalar(f"SELECT count(*) {query}") for label, query in queries_by_label.items()}
