-- Search ignores case and Latin accents.
CREATE MACRO normalize_search_text(text) AS remove_latin_accents(lower(text));
