"""Filter and search the questions, and return them one page at a time."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from kvqa_build.annotations.log import VerdictLabel
from kvqa_build.engine.workspace import Workspace
from kvqa_build.web.pagination import PAGE_SIZE, ResultPage
from kvqa_build.web.predictions import load_scored_predictions, read_scored_predictions
from kvqa_build.web.question_details import QuestionDetailsReader
from kvqa_build.web.snapshot import REMOVED_SPLIT
from kvqa_build.web.verdicts import QuestionVerdictStore

# The column that each filter compares with. The page lists the values of a facet, with their counts, in a drop-down.
_FACET_COLUMNS = {"split": "split", "kind": "kind", "relation": "relation", "template": "template_id"}
_EQUALITY_FILTER_COLUMNS = _FACET_COLUMNS | {"anchor": "anchor_id", "paraphrased": "paraphrased"}
_MAX_SEARCH_WORDS = 6  # Each word costs one scan of the questions.

_Condition = tuple[str, dict[str, object]]  # an SQL expression and its parameters


class QuestionFilters(Struct, frozen=True):
    """The field names and values are the query parameters of the Browse page, whose URLs users bookmark and share."""

    search: str = ""
    split: str | None = None
    kind: str | None = None
    relation: str | None = None
    template: str | None = None
    anchor: str | None = None
    paraphrased: bool | None = None
    model: str | None = None
    outcome: Literal["right", "wrong"] | None = None  # of the prediction of `model`
    verdict: VerdictLabel | Literal["any", "none"] | None = None


class QuestionSearch:
    def __init__(
        self, workspace: Workspace, details_reader: QuestionDetailsReader, verdict_store: QuestionVerdictStore
    ) -> None:
        self._db = workspace.db
        self._details_reader = details_reader
        self._verdict_store = verdict_store
        self._results_cache_key: object = None  # the inputs from which `search_results` was created
        self.model_accuracies = load_scored_predictions(workspace)
        self.facet_counts = {name: self._count_column_values(column) for name, column in _FACET_COLUMNS.items()}

    def list_questions(self, filters: QuestionFilters, page_number: int, reviewer_name: str) -> dict[str, Any]:
        self._update_search_results(filters)
        result_count = self._db.fetch_scalar("SELECT count(*) FROM search_results")
        page = ResultPage.from_requested_number(page_number, result_count)
        rows = self._db.fetch_all(
            "FROM search_results LIMIT $limit OFFSET $offset", limit=PAGE_SIZE, offset=page.offset
        )
        question_indices = [question_index for (question_index,) in rows]
        predictions = read_scored_predictions(self._db, question_indices)
        questions = self._details_reader.read_questions(question_indices)
        for question in questions:
            question_id = question["question_id"]
            question["predictions"] = predictions.get(question["question_index"], [])
            question["own_verdict"] = self._verdict_store.get_own_verdict(reviewer_name, question_id)
            question["other_verdict_labels"] = self._verdict_store.list_other_labels(reviewer_name, question_id)
        return {"page": page, "questions": questions}

    def _count_column_values(self, column: str) -> dict[str, int]:
        query = f"SELECT {column}, count(*) FROM displayed_questions WHERE {column} NOTNULL GROUP BY 1 ORDER BY 1"
        return dict(self._db.fetch_all(query))

    def _update_search_results(self, filters: QuestionFilters) -> None:
        """Create `search_results(question_index)`. It is reused when only the page number changes."""
        verdicts_signature = self._verdict_store.update_table(self._db) if filters.verdict else None
        cache_key = (filters, verdicts_signature)
        if cache_key == self._results_cache_key:
            return
        expressions = ["true"]
        parameters: dict[str, object] = {}
        for expression, expression_parameters in self._iterate_conditions(filters):
            expressions.append(f"({expression})")
            parameters |= expression_parameters
        self._db.create_table_as(
            "search_results",
            f"SELECT question_index FROM displayed_questions WHERE {' AND '.join(expressions)} ORDER BY 1",
            **parameters,
        )
        self._results_cache_key = cache_key

    def _iterate_conditions(self, filters: QuestionFilters) -> Iterator[_Condition]:
        for name, column in _EQUALITY_FILTER_COLUMNS.items():
            if (value := getattr(filters, name)) is not None:
                yield f"{column} = ${name}", {name: value}
        # Removed questions appear only if the filters select their split or a verdict.
        if not filters.split and filters.verdict in (None, "none"):
            yield "split IS DISTINCT FROM $removed_split", {"removed_split": REMOVED_SPLIT}
        if filters.outcome:
            default_model = next(iter(self.model_accuracies), "")
            yield (
                """question_index IN (SELECT question_index FROM scored_predictions
                                      WHERE model = $model AND is_correct = $is_correct)""",
                {"model": filters.model or default_model, "is_correct": filters.outcome == "right"},
            )
        if filters.verdict:
            yield _build_verdict_condition(filters.verdict)
        if words := set(filters.search.split()):
            yield _build_search_condition(words)


def _build_verdict_condition(verdict: str) -> _Condition:
    query = "SELECT question_index FROM question_verdicts"
    if verdict == "any":
        return f"question_index IN ({query})", {}
    if verdict == "none":
        return f"question_index NOT IN ({query})", {}
    return f"question_index IN ({query} WHERE verdict = $verdict)", {"verdict": verdict}


def _build_search_condition(words: set[str]) -> _Condition:
    # The longest words come first, because they are the most selective.
    longest_words = sorted(words, key=len, reverse=True)[:_MAX_SEARCH_WORDS]
    parameters: dict[str, object] = {f"word{index}": word for index, word in enumerate(longest_words)}
    expression = " AND ".join(f"contains(search_text, normalize_search_text(${name}))" for name in parameters)
    if len(words) == 1:
        expression += " OR question_id = $word0"
    return expression, parameters
