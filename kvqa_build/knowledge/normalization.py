"""Name normalization for Python code. Tests compare it with the SQL macros in `engine/macros.sql`."""

import unicodedata

_SYMBOL_REPLACEMENTS = str.maketrans({"&": " and ", "'": None, "\u2019": None})
_RETAINED_SYMBOLS = "+#"  # for C++ and C#


def normalize_name(name: str) -> str:
    """Return the words of `name` in lower case, without Latin accents and punctuation.

    This equals the macro `normalize_name`, except that a name without any word gives the empty string.
    """
    # Character by character, as in DuckDB: str.lower() on a whole word would produce a final sigma.
    lowercase_name = "".join(character.lower()[0] for character in name)
    text = _remove_latin_accents(lowercase_name).translate(_SYMBOL_REPLACEMENTS)
    return " ".join("".join(character if _is_word_character(character) else " " for character in text).split())


def _remove_latin_accents(text: str) -> str:
    """Text with letters of another script keeps its combining marks, because they may be vowels."""
    if text.isascii():
        return text
    if all(_is_latin(character) for character in text if character.isalpha()):
        decomposed = unicodedata.normalize("NFD", text)
        text = "".join(character for character in decomposed if not unicodedata.category(character).startswith("M"))
    return unicodedata.normalize("NFC", text)


def fold_spelling(text: str) -> str:
    """Remove case, accents and compatibility forms in every script: for example, `Amélie³` becomes `amelie3`.

    This is looser than `normalize_name`. It is for finding a known name in typed text, never for comparing two names.
    """
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(character for character in decomposed if not unicodedata.combining(character))


def _is_word_character(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN" or character in _RETAINED_SYMBOLS


def _is_latin(letter: str) -> bool:
    return "LATIN" in unicodedata.name(unicodedata.normalize("NFKD", letter)[0], "")
