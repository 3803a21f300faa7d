"""Validate the paraphrases in the files that annotators return.

`docs/paraphrases.md` lists the checks. The questions stage applies the accepted paraphrases.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kvqa_build.annotations.log import PARAPHRASE_LOG, Paraphrase
from kvqa_build.domain.schema import Domain
from kvqa_build.domain.templates import Template, Wording
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import InputError
from kvqa_build.paraphrase import reject_reasons
from kvqa_build.paraphrase.readers import SubmittedParaphrase, read_submitted_paraphrases
from kvqa_build.paraphrase.text import extract_slot_value, format_wording
from kvqa_build.paraphrase.validator import OriginalReference, ParaphraseValidator, ValidationResult
from kvqa_build.storage.schemas import get_rejects_table

PARAPHRASE_REJECTS = get_rejects_table("paraphrases")


@dataclass(frozen=True)
class Rejection:
    reason: str
    where: str  # the file name and the location in the file
    text: str


@dataclass(frozen=True)
class ParaphraseSummary:
    accepted: int
    known: int  # accepted by an earlier import, or repeated in these files
    rejected: dict[str, int]  # the number of rejections for each reason
    rejections: list[Rejection]
    to_check: list[str]  # "wording → paraphrase" for each accepted paraphrase with a word that no template has


def validate_paraphrase_files(
    workspace: Workspace,
    domain: Domain,
    templates: Sequence[Template],
    paths: Sequence[Path],
    columns: Mapping[str, str],
) -> tuple[ParaphraseSummary, list[Paraphrase]]:
    """Write `PARAPHRASE_REJECTS`. Return a summary and the new paraphrases, which the caller must save."""
    submissions_by_path = {path: read_submitted_paraphrases(path, columns) for path in paths}
    # Withdrawn paraphrases count as known too, so that an import does not restore them.
    logged_paraphrases = PARAPHRASE_LOG.read_records(workspace.directory.root)
    validator = ParaphraseValidator(workspace.db, domain, templates, logged_paraphrases)
    wordings_by_text = _index_wordings_by_text(templates)
    original_keys = set().union(*map(_collect_original_keys, submissions_by_path.values()))
    originals = _resolve_originals(workspace.db, wordings_by_text, original_keys)
    validator.load_questions(original.question_id for original in originals.values())

    new_paraphrases = []
    rejections = []
    known_count = 0
    for path, submissions in submissions_by_path.items():
        _check_file_matches_dataset(path, submissions, originals)
        for submission in submissions:
            result = _validate_submission(validator, submission, originals)
            if not result.paraphrase:
                location = f"{path.name}, {submission.location}"
                rejections.append(Rejection(result.reject_reason or "", location, submission.text))
            elif result.is_known:
                known_count += 1
            else:
                validator.add_known_paraphrase(result.paraphrase)
                new_paraphrases.append(result.paraphrase)
    if paths:
        _write_rejections(workspace, rejections)

    wording_texts = {wording.id: format_wording(text) for text, wording in wordings_by_text.items()}
    summary = ParaphraseSummary(
        accepted=len(new_paraphrases),
        known=known_count,
        rejected=dict(Counter(rejection.reason for rejection in rejections).most_common()),
        rejections=rejections,
        to_check=[
            f"{wording_texts[paraphrase.wording_id]} → {format_wording(paraphrase.text)}"
            for paraphrase in new_paraphrases
            if validator.find_unknown_words(paraphrase)
        ],
    )
    return summary, new_paraphrases


def _index_wordings_by_text(templates: Sequence[Template]) -> dict[str, Wording]:
    return {
        text: wording
        for template in templates
        for text, wording in zip(template.wordings, template.parse_wordings(), strict=True)
    }


def _collect_original_keys(submissions: Sequence[SubmittedParaphrase]) -> set[str]:
    return {key for submission in submissions for key in submission.original_keys}


def _resolve_originals(
    db: Database, wordings_by_text: Mapping[str, Wording], keys: Collection[str]
) -> dict[str, OriginalReference]:
    """Map each id or text in `keys` to the wording or question that it identifies, if there is one."""
    originals = {
        key: OriginalReference(wording_id=wording.id)
        for text, wording in wordings_by_text.items()
        for key in (wording.id, text, format_wording(text))
    }
    db.load_records("submitted_original_keys", ((key,) for key in keys), key="VARCHAR")
    rows = db.fetch_all("SELECT key FROM submitted_original_keys SEMI JOIN questions ON question_id = key")
    originals |= {question_id: OriginalReference(question_id=question_id) for (question_id,) in rows}

    # Any other key may be a wording with a value in its slot. The wording with the longest fixed text takes precedence.
    wordings_with_slot = [wording for wording in wordings_by_text.values() if wording.slot_format]
    wordings_with_slot.sort(key=lambda wording: -len(wording.before + wording.after))
    for key in set(keys) - originals.keys():
        for wording in wordings_with_slot:
            if key.startswith(wording.before) and key.endswith(wording.after):
                originals[key] = OriginalReference(wording_id=wording.id, slot_value=extract_slot_value(wording, key))
                break
    return originals


def _check_file_matches_dataset(
    path: Path, submissions: Sequence[SubmittedParaphrase], originals: Mapping[str, OriginalReference]
) -> None:
    if not submissions:
        raise InputError(path, "contains no paraphrases; fill in the column `paraphrase`")
    if originals.keys().isdisjoint(_collect_original_keys(submissions)):
        raise InputError(path, "no paraphrase refers to a wording or question of this dataset", submissions[0].location)


def _validate_submission(
    validator: ParaphraseValidator, submission: SubmittedParaphrase, originals: Mapping[str, OriginalReference]
) -> ValidationResult:
    if submission.is_assignment_rejected:
        return ValidationResult(reject_reason=reject_reasons.ASSIGNMENT_REJECTED)
    matches = [originals[key] for key in submission.original_keys if key in originals]
    if not matches:
        return ValidationResult(reject_reason=reject_reasons.UNKNOWN_ORIGINAL)
    # A question is more specific than a wording. For a wording, another column may supply the slot value.
    original = next((match for match in matches if match.question_id), matches[0])
    slot_values = (match.slot_value for match in matches if match.wording_id == original.wording_id)
    slot_value = next(filter(None, slot_values), "")
    return validator.validate_paraphrase(submission.text, original._replace(slot_value=slot_value))


def _write_rejections(workspace: Workspace, rejections: Sequence[Rejection]) -> None:
    rows = ((rejection.reason, rejection.where, rejection.text, 1) for rejection in rejections)
    workspace.db.load_records("rejected_paraphrases", rows, **PARAPHRASE_REJECTS.columns)
    workspace.write_table(PARAPHRASE_REJECTS, "FROM rejected_paraphrases")
