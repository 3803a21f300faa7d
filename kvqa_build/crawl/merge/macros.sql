-- Macros for comparing the names of people, which two sources may spell differently.

CREATE MACRO collapse_repeated_letters(letters) AS array_to_string(
    list_filter(letters, lambda letter, letter_index: letter_index = 1 OR letter <> letters[letter_index - 1]), '');

-- Transliterations differ in a few letters: Andrei Tarkovsky and Andrey Tarkovskiy, Satō and Satou.
CREATE MACRO compute_phonetic_key(name) AS collapse_repeated_letters(split(translate(
    normalize_name(name).replace('ph', 'f').replace('x', 'ks').replace('ou', 'o').replace('æ', 'ae').replace('ß', 's'),
    'yjwczøłđðı', 'iivksolddi'), ''));

-- "J." and "Chris" can abbreviate a first name, but "Paul" does not abbreviate "Paula".
CREATE MACRO is_abbreviation(short_form, full_form) AS
    starts_with(full_form, short_form) AND (length(short_form) = 1 OR length(full_form) - length(short_form) <> 1);

-- The arguments are the words of two phonetic keys.
CREATE MACRO is_name_variant(left_words, right_words) AS
    -- The same words in a different order.
    list_sort(left_words) = list_sort(right_words)
    -- The same letters with different spaces, possibly with the first word moved to the end.
    OR array_to_string(left_words, '') IN (
        array_to_string(right_words, ''), array_to_string(list_append(right_words[2:], right_words[1]), ''))
    OR len(left_words) > 1 AND len(right_words) > 1 AND (
        -- The first name is abbreviated, and the middle names are omitted or have the same initial.
        left_words[-1] = right_words[-1] AND is_abbreviation(left_words[1], right_words[1])
            AND (len(left_words) = 2 OR len(right_words) = 2 OR left(left_words[2], 1) = left(right_words[2], 1))
        -- A married name is appended. The phonetic key of "junior" is "iunior".
        OR left_words = right_words[:-2] AND length(right_words[-1]) > 3 AND right_words[-1] NOT IN ('iunior', 'senior')
        -- One letter differs in a long last name.
        OR left_words[:-2] = right_words[:-2] AND length(right_words[-1]) > 5
            AND levenshtein(left_words[-1], right_words[-1]) = 1);

CREATE MACRO are_similar_names(left_key, right_key) AS
    is_name_variant(split(left_key, ' '), split(right_key, ' '))
    OR is_name_variant(split(right_key, ' '), split(left_key, ' '));
