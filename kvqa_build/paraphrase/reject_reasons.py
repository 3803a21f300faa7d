"""The reasons for rejecting a paraphrase.

They are values in `rejects/paraphrases.parquet` and keys of the result field `rejected`, so their text must not change.
"""

# The submitted file
ASSIGNMENT_REJECTED = "its assignment was rejected"
UNKNOWN_ORIGINAL = "the dataset has no such wording or question"
UNKNOWN_WORDING = "the dataset has no such wording"

# The slot
VALUE_NOT_FOUND = "its value was changed or lost"
SLOT_MISSING = "the slot {value} is lost"
SLOT_REPEATED = "the slot {value} is there twice"
SLOT_UNEXPECTED = "it has a slot, and its wording has none"
STARTS_WITH_LOWERCASE_VALUE = "it starts with the value, which has no capital"
DEMONYM_USED_AS_NOUN = "the value is an adjective here, such as French"

# The form of the text
TOO_LONG_FORMAT = "it is longer than {max_length} characters"
INVALID_CHARACTERS = "it has damaged characters; save the file as UTF-8"
NOT_ONE_SENTENCE = "it is not one sentence"
CONTAINS_MARKUP = "it has markup, or a slot that is not {value}"
UNBALANCED_QUOTES = "it has stray quotation marks"
WRONG_ARTICLE = "it has the wrong one of a and an"
REPEATED_WORD = "it has a word twice over"
DUPLICATES_WORDING = "it is a copy of a wording"

# The meaning
NEGATION_CHANGED = "a negation was added or lost"
NO_LONGER_YES_NO = "it is no longer a yes/no question"
BECAME_YES_NO = "it has become a yes/no question"
ALTERNATIVE_ADDED = 'an "or" was added'
COUNT_MISMATCH = "one of the two asks for a count, and the other does not"
ANSWER_CATEGORY_CHANGED_FORMAT = "it asks for a {actual}, not a {expected}"
DIRECTION_CHANGED = "it does not compare in the same direction"
CONDITION_ADDED = "it adds a condition, or changes the unit"
MATCHES_OTHER_TEMPLATE = "it has the meaning of another template"
TOPIC_MISSING = "it no longer says what is asked about"

# Leakage
LEAKS_YES_ANSWER = "the answer is written in"
LEAKS_NAME_OR_ANSWER = "a name, number or answer is written in"
