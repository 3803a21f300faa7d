-- Macros for the cells of a catalogue.

-- Whether the cell is the repr of a list of strings, which is how pandas saves a list.
CREATE MACRO is_python_list(cell) AS regexp_full_match(cell, '\[([''"].*[''"])?\]');

-- Removes notes in parentheses, such as "(screenplay)".
CREATE MACRO remove_credit_notes(cell) AS regexp_replace(cell, '\s*\([^()]*(\)|$)', '', 'g');

-- Whether `names`, the result of split_people, may contain parts of names. "Nolan, Christopher" is one director and
-- "Joel and Ethan Coen" are two, but splitting either at its separator gives incorrect names.
CREATE MACRO is_unreliable_split(names) AS CASE
    WHEN len(names) = 2 THEN NOT (contains(trim(names[1]), ' ') AND contains(trim(names[2]), ' '))
    ELSE len(names) % 2 = 0 AND NOT contains(array_to_string([trim(name) FOR name IN names[1:-1:2]], ''), ' ') END;

CREATE MACRO join_sorted_set(texts) AS array_to_string(to_sorted_set(texts), '|');
