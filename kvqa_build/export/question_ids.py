"""Replace question ids with numbers, and save the release key with which `score` maps them back."""

import os
from collections.abc import Sequence

from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import InputError
from kvqa_build.export.release import Release
from kvqa_build.export.tables import QUESTION_NUMBERS, RELEASE_SECRET
from kvqa_build.storage.schemas import RELEASE_KEY, RELEASE_KEYS_DIRECTORY

# The numbers of a release start at a pseudorandom offset above this, so that different releases rarely overlap. They
# stay within the 32 bits that VQA toolkits use for an id.
_MIN_QUESTION_NUMBER = 10**9
_MAX_NUMBER_OFFSET = 10**9

_RELEASE_KEY_QUERY = """SELECT selected_questions.*, number::TEXT AS number
                        FROM selected_questions LEFT JOIN question_numbers USING (question_id)"""


def renumber_questions(db: Database, splits: Sequence[str]) -> None:
    """Create `QUESTION_NUMBERS` for the questions of `splits`, and `RELEASE_SECRET`, which determines the numbers.

    An original question id is a hash of the anchor and template, so trying every anchor would reveal the anchor. The
    secret is a hash of all the answers: it is reproducible, but only by someone who has the answers.
    """
    questions_query = "FROM selected_questions WHERE list_contains($splits::TEXT[], split)"
    db.create_table_as(
        RELEASE_SECRET,
        f"""SELECT concat(bit_xor(md5_number(to_json([[question_id, question], answers]))), to_json($splits)) AS secret
            {questions_query}""",
        splits=splits,
    )
    db.create_table_as(
        QUESTION_NUMBERS,
        f"""SELECT question_id, {_MIN_QUESTION_NUMBER} + seeded_hash('first', secret) % {_MAX_NUMBER_OFFSET}
                                + row_number() OVER (ORDER BY seeded_hash(secret, question_id), question_id) AS number
            FROM (SELECT question_id {questions_query}), release_secret""",
        splits=splits,
    )


def save_release_key(workspace: Workspace, release: Release) -> None:
    """Stage a release key in the dataset directory, if the release omits or renumbers questions."""
    root = workspace.directory.root
    if not (release.omitted_counts or workspace.db.fetch_scalar("SELECT count(*) FROM question_numbers")):
        return
    if os.access(root, os.W_OK):
        key_path = _write_key_file(workspace)
        workspace.notes.append(
            f"Do not delete {key_path} in the dataset directory: `score` needs it to score predictions on this release."
        )
    elif release.withholds_test:
        raise InputError(root, "is read-only, but --withhold-test must save the release key with the answers there")
    else:
        workspace.notes.append(
            "No release key was saved, because the dataset directory is read-only. `score` will not recognize the "
            "questions of this release."
        )


def _write_key_file(workspace: Workspace) -> str:
    """Return the path of the file within the dataset directory. Its name is a hash of its content."""
    content_hash = workspace.db.fetch_scalar(
        f"""SELECT compute_id_hash(bit_xor(md5_number(to_json([[question_id, number, split], answers])))::TEXT)
            FROM ({_RELEASE_KEY_QUERY})"""
    )
    key_path = f"{RELEASE_KEYS_DIRECTORY}/{content_hash}.parquet"
    workspace.db.write_parquet(RELEASE_KEY, _RELEASE_KEY_QUERY, workspace.directory.get_staging_path(key_path))
    return key_path
