-- English rules for slot values and question texts. load_english_rules sets the variables that these macros read.

-- The article follows the sound, not the letter: a European, an hour, an LGBT film, a US brand, an 1890s.
CREATE OR REPLACE MACRO add_article(text) AS CASE
    WHEN regexp_matches(text, '^[A-Z]([A-Z0-9-]|$)') THEN
        if(regexp_matches(text, '^[AEFHILMNORSX]'), 'an ', 'a ')
    WHEN regexp_matches(text, '(?i)^(e[uw]|one\b|once|uk|uni[^mn]|u[bglrst][aeiou])') THEN 'a '
    WHEN regexp_matches(strip_accents(text), '(?i)^([aeiou8]|hour|hono|hones|heir|1[18](\d\d)?(\D|$))')
        THEN 'an '
    ELSE 'a ' END || text;

-- Acronyms and proper adjectives keep their capitals: "sci-fi", but "LGBT-related" and "Irish stout".
CREATE OR REPLACE MACRO lowercase_common_words(text) AS if(regexp_matches(text, '\pL\p{Lu}'), text, array_to_string(
    [if(list_contains(getvariable('proper_words'), word), word, lower(word)) FOR word IN split(text, ' ')], ' '));

CREATE OR REPLACE MACRO has_slot(text) AS regexp_matches(text, getvariable('slot'));
CREATE OR REPLACE MACRO has_quote(text) AS regexp_matches(text, getvariable('quote'));
CREATE OR REPLACE MACRO has_wrong_article(text) AS regexp_matches(text, getvariable('article'));
CREATE OR REPLACE MACRO has_adjacent_duplicates(words) AS
    len([pair FOR pair IN list_zip(words, words[2:]) IF pair[1] = pair[2]]) > 0;
CREATE OR REPLACE MACRO has_repeated_word(text) AS has_adjacent_duplicates(split(normalize_name(text), ' '));
