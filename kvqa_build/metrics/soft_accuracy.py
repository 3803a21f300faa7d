"""The soft accuracy formula of VQA and TextVQA."""

ANNOTATOR_COUNT = 10
_FULL_SCORE_MATCH_COUNT = 3


def compute_soft_accuracy(match_count: int, answer_count: int = ANNOTATOR_COUNT) -> float:
    """Score a prediction that equals `match_count` of the annotators' answers.

    The score is the mean of min(matches / 3, 1) over all ways to leave one annotator out: 0, 0.3, 0.6, 0.9 or 1.
    """
    without_match = match_count * min(match_count - 1, _FULL_SCORE_MATCH_COUNT)
    without_mismatch = (answer_count - match_count) * min(match_count, _FULL_SCORE_MATCH_COUNT)
    return (without_match + without_mismatch) / _FULL_SCORE_MATCH_COUNT / answer_count
