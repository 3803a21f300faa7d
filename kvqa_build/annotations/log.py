"""Paraphrases and review verdicts. They are stored in append-only logs, so that no rebuild or crash can lose them.

The encoded field names of these structs are part of the dataset format.
"""

import hashlib
import os
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, Literal, TypeVar, get_args

import msgspec
from msgspec import Struct, field
from msgspec.structs import astuple

from kvqa_build.errors import InputError
from kvqa_build.inputs.streams import read_text

VerdictLabel = Literal["correct", "wrong", "wrong fact", "wrong picture", "wrong wording", "unsure"]
VERDICT_LABELS: tuple[VerdictLabel, ...] = get_args(VerdictLabel)


class AnnotationRecord(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    @property
    def key(self) -> object:
        """A record supersedes any earlier record with the same key."""
        raise NotImplementedError


class Paraphrase(AnnotationRecord, frozen=True):
    wording_id: str  # the wording that it paraphrases
    text: str  # with the slot syntax of the templates
    is_withdrawn: bool = False

    @property
    def key(self) -> object:
        return self.wording_id, self.text


class Verdict(AnnotationRecord, frozen=True):
    """A verdict on a question, with the id of the wrong fact, image or wording if there is one.

    Without a `question_id`, it is a verdict on that fact or image itself.
    """

    reviewer: str  # a pseudonym
    verdict: VerdictLabel
    question_id: str | None = None
    fact_id: str | None = None
    image_id: str | None = None
    wording_id: str | None = None
    stratum: str | None = None  # the question's kind if it was sampled; other verdicts would bias the correctness rate

    @property
    def subject_id(self) -> str | None:
        return self.question_id or self.fact_id or self.image_id

    @property
    def key(self) -> object:
        return self.reviewer, self.subject_id


Record = TypeVar("Record", bound=AnnotationRecord)


@dataclass(frozen=True)
class AnnotationLog(Generic[Record]):
    """An append-only JSON Lines file."""

    path: str  # relative to the dataset directory
    record_type: type[Record]

    def read_records(self, root: Path) -> list[Record]:
        """Return the latest record for each key, in the order in which those records were written."""
        path = root / self.path
        text = read_text(path, strict=True) if path.exists() and path.stat().st_size else ""
        records: dict[object, Record] = {}
        for line_number, line in enumerate(text.split("\n"), 1):
            if not line.strip():
                continue
            try:
                record = msgspec.json.decode(line, type=self.record_type)
            except msgspec.DecodeError as error:
                raise InputError(path, f"is corrupt ({error}); fix or delete the line", f"line {line_number}") from None
            records.pop(record.key, None)
            records[record.key] = record
        return list(records.values())

    def append_records(self, root: Path, records: Iterable[Record]) -> None:
        """Append and sync `records`. A single write in append mode is atomic, so this needs no lock."""
        if not (content := msgspec.json.Encoder().encode_lines(list(records))):
            return
        path = root / self.path
        path.parent.mkdir(exist_ok=True)
        with path.open("ab+", buffering=0) as file:
            file.seek(max(file.tell() - 1, 0))
            lacks_final_newline = file.read(1) not in (b"", b"\n")  # An editor may have removed it.
            file.write(b"\n" + content if lacks_final_newline else content)
            os.fsync(file.fileno())


PARAPHRASE_LOG = AnnotationLog("annotations/paraphrases.jsonl", Paraphrase)
VERDICT_LOG = AnnotationLog("annotations/verdicts.jsonl", Verdict)


def create_pseudonym(reviewer_name: str) -> str:
    """Return the id under which a reviewer is stored. The name itself is never stored."""
    normalized_name = " ".join(reviewer_name.casefold().split())
    return "r" + hashlib.sha256(normalized_name.encode(errors="replace")).hexdigest()[:8]


class RejectedIds(Struct, frozen=True):
    """What the reviewers have rejected. The manifest stores a hash of its JSON encoding."""

    question_ids: list[str] = field(name="questions")
    fact_ids: list[str] = field(name="facts")
    image_ids: list[str] = field(name="pictures")
    wording_ids: list[str] = field(name="wordings")
    # The questions with the verdict `wrong`, which would also be wrong on another image or in another wording.
    image_independent_question_ids: list[str] = field(name="on_any_picture")


@dataclass(frozen=True)
class Annotations:
    """The current paraphrases and verdicts of a dataset directory. Each log is read once, on first use."""

    root: Path

    @cached_property
    def paraphrases(self) -> list[Paraphrase]:
        paraphrases = (record for record in PARAPHRASE_LOG.read_records(self.root) if not record.is_withdrawn)
        return sorted(paraphrases, key=lambda paraphrase: str(paraphrase.key))

    @cached_property
    def votes(self) -> dict[str, list[Verdict]]:
        """The verdicts other than `unsure`, by question id."""
        votes: dict[str, list[Verdict]] = {}
        for verdict in self._verdicts:
            if verdict.question_id and verdict.verdict != "unsure":
                votes.setdefault(verdict.question_id, []).append(verdict)
        return votes

    @cached_property
    def rejected_ids(self) -> RejectedIds:
        rejected_votes = {question_id: votes for question_id, votes in self.votes.items() if not is_accepted(votes)}
        return RejectedIds(
            question_ids=sorted(rejected_votes),
            fact_ids=self._find_rejected_ids("fact_id", rejected_votes),
            image_ids=self._find_rejected_ids("image_id", rejected_votes),
            wording_ids=self._find_rejected_ids("wording_id", rejected_votes),
            image_independent_question_ids=sorted(
                question_id
                for question_id, votes in rejected_votes.items()
                if any(vote.verdict == "wrong" for vote in votes)
            ),
        )

    @property
    def question_changes(self) -> object:
        """Every annotation that changes the questions, or None if there is none."""
        has_changes = self.paraphrases or any(astuple(self.rejected_ids))
        return (self.paraphrases, self.rejected_ids) if has_changes else None

    def _find_rejected_ids(self, id_field: str, rejected_question_ids: Container[str]) -> list[str]:
        """Return the rejected facts, images or wordings.

        A reviewer's vote on one is their latest verdict on it, or on a rejected question for which they named it.
        """
        latest_verdicts: dict[str, dict[str, Verdict]] = {}
        for verdict in self._verdicts:
            target_id = getattr(verdict, id_field)
            if target_id and (not verdict.question_id or verdict.question_id in rejected_question_ids):
                latest_verdicts.setdefault(target_id, {})[verdict.reviewer] = verdict
        rejected_ids = []
        for target_id, verdicts in latest_verdicts.items():
            votes = [verdict for verdict in verdicts.values() if verdict.verdict != "unsure"]
            if votes and not is_accepted(votes):
                rejected_ids.append(target_id)
        return sorted(rejected_ids)

    @cached_property
    def _verdicts(self) -> list[Verdict]:
        return VERDICT_LOG.read_records(self.root)


def is_accepted(votes: list[Verdict]) -> bool:
    """Require a strict majority of `correct`, because losing a question costs less than publishing a wrong one."""
    return 2 * sum(vote.verdict == "correct" for vote in votes) > len(votes)
