"""Add and withdraw paraphrases of the templates' wordings."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from kvqa_build.annotations.log import PARAPHRASE_LOG, Annotations, Paraphrase
from kvqa_build.domain.schema import Domain
from kvqa_build.domain.templates import Template
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import KvqaError
from kvqa_build.paraphrase.tasks import list_wording_tasks
from kvqa_build.paraphrase.text import format_wording
from kvqa_build.paraphrase.validator import OriginalReference, ParaphraseValidator
from kvqa_build.storage.descriptions import describe_reject_reason


class ParaphraseRequest(Struct, frozen=True, forbid_unknown_fields=True):
    wording_id: str
    text: str  # as the user typed it when adding, and as it is stored when withdrawing


class ParaphraseEditor:
    def __init__(self, workspace: Workspace, domain: Domain, templates: Sequence[Template]) -> None:
        db = workspace.db
        self._root = workspace.directory.root
        self._tasks = list_wording_tasks(db, templates)
        with db.use_schema("paraphrase_validation"):
            self._validator = ParaphraseValidator(db, domain, templates, known_paraphrases=[])
            self._validator.preload_names()

    def list_wordings(self) -> list[dict[str, Any]]:
        """Return the fields of each `WordingTask`, together with its accepted paraphrases."""
        paraphrases_by_wording: dict[str, list[dict[str, str]]] = {}
        for paraphrase in Annotations(self._root).paraphrases:
            texts = {"text": paraphrase.text, "display_text": format_wording(paraphrase.text)}
            paraphrases_by_wording.setdefault(paraphrase.wording_id, []).append(texts)
        return [vars(task) | {"paraphrases": paraphrases_by_wording.get(task.wording_id, [])} for task in self._tasks]

    def add_paraphrase(self, request: ParaphraseRequest) -> None:
        self._sync_validator_with_log()
        result = self._validator.validate_paraphrase(request.text, OriginalReference(wording_id=request.wording_id))
        if not result.paraphrase:
            raise KvqaError(describe_reject_reason(result.reject_reason or ""))
        if result.is_known:
            raise KvqaError("this paraphrase already exists")
        PARAPHRASE_LOG.append_records(self._root, [result.paraphrase])

    def withdraw_paraphrase(self, request: ParaphraseRequest) -> None:
        paraphrase = Paraphrase(request.wording_id, request.text)
        if paraphrase not in Annotations(self._root).paraphrases:
            raise KvqaError(f"wording {request.wording_id} has no paraphrase {request.text!r}; reload the page")
        PARAPHRASE_LOG.append_records(self._root, [replace(paraphrase, is_withdrawn=True)])

    def _sync_validator_with_log(self) -> None:
        """Read the complete log, because other processes may also write to it."""
        for paraphrase in PARAPHRASE_LOG.read_records(self._root):
            if paraphrase.is_withdrawn:
                self._validator.remove_known_paraphrase(replace(paraphrase, is_withdrawn=False))
            else:
                self._validator.add_known_paraphrase(paraphrase)
