"""The invalid paraphrases in a seeded sample of LC-QuAD 1.0.

A language model assigned the labels before any check was written. A paraphrase is valid if it has the meaning and the
entities of its original. Spelling and grammar errors are ignored.
"""

SAMPLE_SEED = 0
SAMPLE_SIZE = 200
INVALID_IDS_BY_DEFECT = {
    "adds or changes a condition": ["1413", "1642", "4237", "4496"],
    "omits a condition": ["1195", "3081", "3953", "4606", "4976"],
    "asks for a list instead of a count": ["2361"],
    "is unintelligible": ["1318", "2321", "4549", "4753"],
}
