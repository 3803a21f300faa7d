"""English rules for questions: slot formats, auxiliary verbs, comparatives and common text errors."""

import re

from kvqa_build.domain.programs import Direction

# The SQL expression of each slot format. It reads the value's `name`, and `demonym` and `takes_the` from the table
# `countries`. A wording with a demonym slot is not used for a value that has no demonym.
SLOT_FORMATS = {
    "value": "if(takes_the, 'the ' || name, name)",
    "value:a": "add_article(name)",
    "value:lower": "lowercase_common_words(name)",
    "value:a-lower": "add_article(lowercase_common_words(name))",
    "value:demonym": "demonym",
    "value:a-demonym": "add_article(demonym)",
}

# The verbs that can start a yes/no question, as alternatives of a regular expression.
AUXILIARIES = "is|are|was|were|does|do|did|has|have|had|can|could|would|will|should|might|may|must"
# The words that indicate each direction of a comparison.
COMPARATIVES: dict[Direction, re.Pattern[str]] = {
    "below": re.compile(
        r"\b(before|below|earlier|fewer|less|lower|older|prior|shorter|smaller|sooner|under|at most"
        r"|pre-?dat\w+|preced\w+)\b"
    ),
    "above": re.compile(
        r"\b(above|after|beyond|bigger|greater|higher|larger|later|longer|more|newer|over|since|younger|at least"
        r"|exceed\w*|post-?dat\w+|surpass\w*)\b"
    ),
}
# Errors that no question may contain: an unfilled slot, a quotation mark, or the wrong indefinite article.
# The patterns must have the same meaning in Python and in DuckDB.
TEXT_ERROR_PATTERNS = {
    "slot": r"[{}]|</?\w+>|\$[A-Za-z]|%s|\[[A-Z_]+\]|\b(None|nan|null)\b| [ ?]",
    "quote": r"[\"`]|(^|[\s\[(])'",
    "article": r"\s(a (?i:[ai][a-z]+|o[a-mo-tv-z][a-z]*|on[abdf-z][a-z]*|e[a-tvx-z][a-z]*)"
    r"|an [B-DF-GJ-NP-TV-Zb-df-gj-np-tv-z][a-z]+)\b",
}
