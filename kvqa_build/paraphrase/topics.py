"""Check that a paraphrase has the topic of its template, by comparing its word stems with those of all templates."""

import re
from collections import Counter
from collections.abc import Sequence
from math import log

from kvqa_build.domain.english import AUXILIARIES
from kvqa_build.domain.templates import Template
from kvqa_build.paraphrase import reject_reasons
from kvqa_build.paraphrase.semantics import REQUEST_VERBS
from kvqa_build.paraphrase.text import format_wording, split_words

_IRREGULAR_STEMS = {"wrote": "writ", "written": "writ", "born": "birth", "production": "produc"}
_SUFFIX_PATTERN = re.compile(r"(?<=\w{3})(ing|ed|ers?|ors?|ship|ions?|es?|s)$")
_STOP_WORD_PATTERN = re.compile(
    rf"{AUXILIARIES}|{REQUEST_VERBS}"
    r"|a|an|the|this|that|it|its|s|of|in|on|to|for|by|with|as|at|from|be|been|you|me|i|please"
    r"|one|here|who|whom|what|which|whether|if|true|value|or|and|than"
    r"|behind|under|into|out|up|there|they|them|we|belongs?|comes?|came|makes?|made|gets?|takes?|person|people|someone"
)
_MIN_INFORMATIVE_IDF = 1.0  # the IDF of a stem that occurs in about a third of the templates
_NOISE_SCORE = 0.5  # a score that any common word may contribute
_COMPETITOR_SCORE_RATIO = 1.25  # Another template must score this many times higher to cause a rejection.


class TopicChecker:
    """Scores a text against a template with TF-IDF.

    The weight of a stem is the fraction of the template's wordings that contain it, or 1 if it occurs in the template's
    id, path or value. Its inverse document frequency (IDF) is computed over the templates.
    """

    def __init__(self, templates: Sequence[Template]) -> None:
        self._templates = templates
        self._relation_stems = {stem for template in templates for stem in _extract_stems(" ".join(template.path))}
        self._stem_weights: dict[str, dict[str, float]] = {}  # by template id
        self._required_stems: dict[str, set[str]] = {}  # by template id
        for template in templates:
            counts = Counter(stem for text in template.wordings for stem in _extract_stems(format_wording(text)))
            fractions = {stem: count / len(template.wordings) for stem, count in counts.items()}
            definition_stems = _extract_stems(" ".join((template.id, *template.path, template.value or "")))
            self._stem_weights[template.id] = fractions | dict.fromkeys(definition_stems, 1)
            self._required_stems[template.id] = {stem for stem in definition_stems if fractions.get(stem) == 1}
        template_counts = Counter(stem for weights in self._stem_weights.values() for stem in weights)
        self._idf = {stem: log(len(templates) / count) for stem, count in template_counts.items()}

    def find_topic_mismatch(self, candidate: str, template: Template) -> str | None:
        """Return a reject reason if `candidate` matches another template better, or omits the topic of `template`."""
        stems = _extract_stems(candidate)
        competitor_scores = [
            (competitor, self._compute_score(stems, competitor))
            for competitor in self._templates
            if _is_yes_no_template(competitor) == _is_yes_no_template(template)
        ]
        topic = _get_topic(template)
        topic_score = max(score for competitor, score in competitor_scores if _get_topic(competitor) == topic)
        if any(score > _COMPETITOR_SCORE_RATIO * topic_score + _NOISE_SCORE for _, score in competitor_scores):
            return reject_reasons.MATCHES_OTHER_TEMPLATE

        # A stem that is new to this template may be a synonym of a missing one, unless it is the name of a relation.
        new_stems = stems - self._stem_weights[template.id].keys() - self._relation_stems
        synonym_count = sum(self._idf.get(stem, _MIN_INFORMATIVE_IDF) >= _MIN_INFORMATIVE_IDF for stem in new_stems)
        lacks_informative_stems = topic_score < _NOISE_SCORE <= self._compute_min_wording_score(template)
        missing_stem_count = len(self._required_stems[template.id] - stems)
        if (lacks_informative_stems and not synonym_count) or missing_stem_count > synonym_count:
            return reject_reasons.TOPIC_MISSING
        return None

    def find_unknown_words(self, candidate: str) -> list[str]:
        """Return the words of `candidate` whose stems occur in no template."""
        return [word for word in split_words(candidate) if _extract_stems(word) - self._idf.keys()]

    def _compute_score(self, stems: set[str], template: Template) -> float:
        weights = self._stem_weights[template.id]
        return sum(self._idf[stem] * weight for stem, weight in weights.items() if stem in stems)

    def _compute_min_wording_score(self, template: Template) -> float:
        return min(self._compute_score(_extract_stems(format_wording(text)), template) for text in template.wordings)


def _is_yes_no_template(template: Template) -> bool:
    return bool(template.verify or template.compare)


def _get_topic(template: Template) -> object:
    """Templates that differ only in operation or direction share a topic. The checks in `semantics` separate them."""
    return () if template.identify else (template.path, template.value)


def _extract_stems(text: str) -> set[str]:
    words = (word for word in split_words(text) if not _STOP_WORD_PATTERN.fullmatch(word))
    return {_IRREGULAR_STEMS.get(word) or _SUFFIX_PATTERN.sub("", word) for word in words}
