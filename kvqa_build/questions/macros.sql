-- Macros of the questions stage.

-- The words of a normalized name, without initials and plural endings, and the name itself. Two names that share a word
-- may denote one entity: "Ann Roth" and "Ann B. Roth M.A.", or "Lana Wachowski" and "The Wachowskis".
CREATE MACRO extract_words(key) AS
    list_append([rtrim(word, 's') FOR word IN split(key, ' ') IF length(word) > 1], key);

-- Whether a question text with a slot value reveals an answer: "Is this a bank?" reveals "banking".
CREATE MACRO leaks_answer(text_key, value_key, answer_key) AS
    value_key = answer_key OR contains_phrase(text_key, answer_key)
    OR (length(value_key) > 3 AND contains(answer_key, value_key));

-- One BIGINT sorts faster than a tuple. A sort key orders like (random_key, program_index): the low 16 bits hold
-- program_index, and the 32 bits above them hold random_key, which may be negative.
CREATE MACRO pack_sort_key(random_key, program_index) AS random_key::BIGINT * 65536 + program_index;
CREATE MACRO unpack_program_index(sort_key) AS (sort_key & 65535)::INTEGER;

-- Orders like (precedence, sort_key).
CREATE MACRO prepend_precedence(precedence, sort_key) AS (precedence << 50) + sort_key;

-- The slot value as a program's `value`: a year as a number, and any other literal as it is. An entity gives NULL.
CREATE MACRO format_program_literal(object_id, year, answer) AS
    if(object_id IS NULL, coalesce(year::VARCHAR, answer), NULL);
