-- The normalized words of a question, plus its first word with the prefix ^. The first word counts twice because it is
-- almost the only difference between "Is this a bank?" and "Which bank is this?".
CREATE MACRO tokenize_question(text) AS list_append(split(normalize_name(text), ' '), '^' || split_part(text, ' ', 1));
