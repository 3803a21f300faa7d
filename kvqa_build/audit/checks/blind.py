"""The `blind_yes_no` and `blind_open` checks: measure how many questions can be answered without the image or the KB.

A probe extracts features from each question. For each fold, it learns from the other folds which answer goes with each
feature, and predicts the answer of the question's most reliable feature. All questions of an anchor are in one fold.
"""

import unicodedata
from dataclasses import dataclass

from kvqa_build.audit.results import CONFIDENCE_LEVEL, MAX_EXAMPLES_PER_FINDING, CheckResult, Finding
from kvqa_build.engine.database import Database
from kvqa_build.metrics.intervals import MAX_BLIND_OPEN_ACCURACY, Accuracy, compute_wilson_interval, measure_accuracy

_MAX_BLIND_YES_NO_ACCURACY = 0.52
_FOLD_COUNT = 3  # if there is only one split; otherwise the splits are the folds
_SMOOTHING_COUNT = 4  # wrong predictions that are added to each feature, so that a rare feature is not trusted
_MAX_LEARNED_ANSWERS = 30  # Only this many of the most frequent answers of a text in a fold are counted.


@dataclass(frozen=True)
class _Probe:
    name: str  # public: a key of the result field `probes`
    input_column: str  # Questions with the same value in this column of `probe_questions` have the same features.
    features_query: str  # selects (value of `input_column`, feature)
    advice: str  # what to do if the probe exceeds the limit


_TEXT_PROBE = _Probe(
    name="text",
    input_column="text_index",
    features_query="SELECT text_index, question FROM question_texts",
    advice="Make each yes/no text equally often a Yes and a No, and downsample the frequent answers of open questions.",
)
_TOKEN_PROBE = _Probe(
    name="tokens and punctuation",
    input_column="text_index",
    features_query=r"""
        SELECT text_index, unnest(list_distinct(regexp_extract_all(question, '[\pL\pN]+|[^\pL\pN\s]')))
        FROM question_texts SEMI JOIN probe_questions USING (text_index)""",
    advice="A word or punctuation mark predicts the answer. Render Yes and No questions with the same code, and "
    "downsample the frequent answers.",
)
_COOCCURRENCE_PROBE = _Probe(
    name="other questions on the picture",
    input_column="row_index",
    # Ties between features are broken by their text, so changing these strings can change the measured accuracy.
    features_query="""
        SELECT row_index, unnest([question_pattern || ' beside ' || other_pattern,
                                  question_pattern || ' beside ' || other_text.question,
                                  own_text.question || ' beside ' || other_pattern])
        FROM probe_questions JOIN cooccurring_questions USING (row_index)
        JOIN question_texts own_text USING (text_index)
        JOIN question_texts other_text ON other_text.text_index = other_text_index
        UNION
        SELECT row_index, question_pattern || ' as one of ' || (count(*) + 1)
        FROM probe_questions JOIN cooccurring_questions USING (row_index) GROUP BY row_index, question_pattern""",
    advice="Do not ask questions about the same image if one reveals the answer to another. List their relations under "
    "the domain's `topics`, which applies to yes/no questions, or ask fewer questions per image.",
)

# This probe predicts the opposite of the text probe.
_INVERTED_PROBE_NAME = "inverted prior"
_INVERTED_PROBE_ADVICE = (
    "The answers are balanced only over the whole dataset, so an answer that is rare in one split is frequent in "
    "another. Pair Yes and No questions within each split."
)


def check_blind_yes_no(db: Database) -> CheckResult:
    return _run_probes(db, _MAX_BLIND_YES_NO_ACCURACY, is_yes_no=True)


def check_blind_open(db: Database) -> CheckResult:
    return _run_probes(db, MAX_BLIND_OPEN_ACCURACY, is_yes_no=False)


def _run_probes(db: Database, limit: float, *, is_yes_no: bool) -> CheckResult:
    question_type = "yes/no" if is_yes_no else "open"
    meaning = f"is the accuracy of the best blind probe on {question_type} questions"
    has_several_splits = _create_probe_questions(db, is_yes_no=is_yes_no)
    if db.fetch_scalar("SELECT count(DISTINCT fold) FROM probe_questions") < 2:
        reason = f"There are too few {question_type} questions to learn from."
        return CheckResult(passed=None, value=None, meaning=meaning, limit=limit, not_run=[reason])

    accuracies: dict[str, Accuracy] = {}
    findings: list[Finding] = []
    not_run = []

    def evaluate_predictions(probe_name: str, advice: str) -> None:
        result = measure_accuracy(db, "SELECT anchor_index, score FROM probe_scores", CONFIDENCE_LEVEL)
        accuracies[probe_name] = result
        if result.interval[0] > limit:
            findings.append(_build_probe_finding(db, probe_name, result, limit, advice))

    for probe in (_TEXT_PROBE, _TOKEN_PROBE, _COOCCURRENCE_PROBE):
        if not _predict_answers(db, probe, chance_accuracy=0.5 if is_yes_no else 0.0):
            not_run.append(f'The probe "{probe.name}" did not run, because no image has several questions.')
            continue
        evaluate_predictions(probe.name, probe.advice)
        if probe is _TEXT_PROBE and is_yes_no and has_several_splits:
            db.execute("UPDATE probe_scores SET score = 1 - score, prediction = if(prediction = 'yes', 'no', 'yes')")
            evaluate_predictions(_INVERTED_PROBE_NAME, _INVERTED_PROBE_ADVICE)
    if is_yes_no:
        findings += _find_predictive_punctuation(db)
    if is_yes_no and not has_several_splits:
        not_run.append(f'The probe "{_INVERTED_PROBE_NAME}" did not run, because it needs two splits.')
    return CheckResult(
        passed=not findings,
        value=max(result.accuracy for result in accuracies.values()),
        meaning=meaning,
        limit=limit,
        findings=findings,
        probes=accuracies,
        not_run=not_run,
    )


def _create_probe_questions(db: Database, *, is_yes_no: bool) -> bool:
    """Create `probe_questions` from the answered questions of one type. Return whether they span several splits."""
    condition = "is_yes_no = $is_yes_no AND len(answers) > 0"
    has_several_splits: bool = db.fetch_scalar(
        f"SELECT count(DISTINCT split) > 1 FROM audit_questions WHERE {condition}", is_yes_no=is_yes_no
    )
    # An anchor that is in two splits gets one fold. The leakage check reports it.
    db.create_table_as(
        "probe_questions",
        f"""SELECT audit_questions.rowid AS row_index, anchor_index, text_index, question_pattern, answers,
                   if($has_several_splits, min(split) OVER (PARTITION BY anchor_index),
                      (random_key % $fold_count)::VARCHAR) AS fold
            FROM audit_questions JOIN audit_anchors USING (anchor_index) WHERE {condition}""",
        has_several_splits=has_several_splits,
        fold_count=_FOLD_COUNT,
        is_yes_no=is_yes_no,
    )
    return has_several_splits


def _predict_answers(db: Database, probe: _Probe, chance_accuracy: float) -> int:
    """Create `probe_scores(anchor_index, feature, prediction, score)` for the questions that have features.

    A question scores `chance_accuracy` if none of its features predicts better than chance. Return the row count.
    """
    db.create_table_as("probe_features", f"FROM ({probe.features_query}) features(input_index, feature)")
    db.create_table_as(
        "probe_inputs",
        f"""SELECT *, {probe.input_column} AS input_index FROM probe_questions
            WHERE {probe.input_column} IN (SELECT input_index FROM probe_features)""",
    )
    # The maximum of a struct compares its fields in order, so the later fields break ties.
    db.create_table_as(
        "probe_predictions",
        """WITH folds AS (SELECT DISTINCT fold AS held_out_fold FROM probe_inputs),
           input_counts AS (SELECT input_index, fold, count(*) AS count FROM probe_inputs GROUP BY ALL),
           answer_counts AS (
               FROM (SELECT input_index, fold, answer, count(*) AS count
                     FROM (SELECT input_index, fold, unnest(answers) AS answer FROM probe_inputs) GROUP BY ALL)
               QUALIFY rank() OVER (PARTITION BY input_index, fold ORDER BY count DESC, answer DESC) <= $max_answers),
           feature_answers AS (
               SELECT feature, held_out_fold, max({count: count, answer: answer}) AS top
               FROM (SELECT feature, held_out_fold, answer, sum(count) AS count
                     FROM answer_counts JOIN probe_features USING (input_index) JOIN folds ON held_out_fold <> fold
                     GROUP BY ALL)
               GROUP BY ALL),
           feature_counts AS (
               SELECT feature, held_out_fold, sum(count) AS training_count
               FROM input_counts JOIN probe_features USING (input_index) JOIN folds ON held_out_fold <> fold
               GROUP BY ALL)
           SELECT input_index, fold, max({reliability: top.count / (training_count + $smoothing_count),
                                          feature: feature, answer: top.answer}) AS best
           FROM input_counts JOIN probe_features USING (input_index)
           JOIN (feature_answers JOIN feature_counts USING (feature, held_out_fold)) USING (feature)
           WHERE held_out_fold = fold AND top.count > $chance_accuracy * training_count GROUP BY input_index, fold""",
        max_answers=_MAX_LEARNED_ANSWERS,
        smoothing_count=_SMOOTHING_COUNT,
        chance_accuracy=chance_accuracy,
    )
    db.create_table_as(
        "probe_scores",
        """SELECT anchor_index, best.feature, best.answer AS prediction,
                  coalesce(list_contains(answers, prediction)::DOUBLE, $chance_accuracy) AS score
           FROM probe_inputs LEFT JOIN probe_predictions USING (input_index, fold)""",
        chance_accuracy=chance_accuracy,
    )
    row_count: int = db.fetch_scalar("SELECT count(*) FROM probe_scores")
    return row_count


def _build_probe_finding(db: Database, probe_name: str, result: Accuracy, limit: float, advice: str) -> Finding:
    """The examples are the features in `probe_scores` that contribute most to exceeding `limit`."""
    rows = db.fetch_all(
        """SELECT format('“{}” → {}: correct in {} of {} questions',
                         feature, prediction, sum(score)::BIGINT, count(*))
           FROM probe_scores WHERE feature IS NOT NULL GROUP BY feature, prediction HAVING avg(score) > $limit
           ORDER BY sum(score - $limit) DESC, feature, prediction LIMIT $max_examples""",
        limit=limit,
        max_examples=MAX_EXAMPLES_PER_FINDING,
    )
    return Finding(
        what=f'questions that the blind probe "{probe_name}" answers correctly '
        f"({result.accuracy:.1%} of {result.count:,})",
        count=round(result.accuracy * result.count),
        advice=advice,
        examples=[example for (example,) in rows],
    )


def _find_predictive_punctuation(db: Database) -> list[Finding]:
    """A punctuation mark can reveal the answer even if it is too rare to raise a probe's accuracy above the limit."""
    symbol_counts = db.fetch_all(
        r"""SELECT symbol, count(*) AS count, count(*) FILTER (answers = ['yes']), count(DISTINCT anchor_index)
            FROM probe_questions
            JOIN (SELECT text_index, unnest(list_distinct(regexp_extract_all(question, '[^\pL\pN\s?]'))) AS symbol
                  FROM question_texts) USING (text_index)
            GROUP BY symbol ORDER BY count DESC, symbol"""
    )
    findings = []
    for symbol, question_count, yes_count, anchor_count in symbol_counts:
        no_count = question_count - yes_count
        majority_fraction = max(yes_count, no_count) / question_count
        if compute_wilson_interval(majority_fraction, anchor_count, CONFIDENCE_LEVEL)[0] > _MAX_BLIND_YES_NO_ACCURACY:
            symbol_name = unicodedata.name(symbol, "symbol").lower()
            findings.append(
                Finding(
                    what=f"yes/no questions whose answer the {symbol_name} ({symbol}) gives away",
                    count=question_count,
                    advice="Punctuation, such as quotation marks, must not differ between Yes and No questions. Render "
                    "both with the same code.",
                    examples=[f"Of the questions with {symbol}, {yes_count:,} are answered Yes and {no_count:,} No"],
                )
            )
    return findings
