-- Macros that every database has, because several stages must agree on them.

-- Only Latin text loses its accents, because other scripts write vowels as combining marks.
CREATE MACRO remove_latin_accents(text) AS
    CASE WHEN strlen(text) = length(text) THEN text
         WHEN regexp_matches(text, '[^\p{Latin}\PL]') THEN nfc_normalize(text)
         ELSE strip_accents(text) END;

-- The key by which names are compared. It ignores case, accents and punctuation, but keeps + and # for C++ and C#.
-- A name that is all punctuation is its own key. knowledge/normalization.py is the Python equivalent.
-- The first branch is a fast path for ASCII words. nullif() would compile the second branch's patterns twice.
CREATE MACRO normalize_name(name) AS CASE
    WHEN regexp_full_match(name, '[A-Za-z0-9]+( [A-Za-z0-9]+)*\??') THEN rtrim(lower(name), '?')
    ELSE list_filter([trim(regexp_replace(
        replace(replace(replace(remove_latin_accents(lower(name)), '&', ' and '), '''', ''), '’', ''),
        '[^\pL\pM\pN+#]+', ' ', 'g'))], lambda key: key <> '').list_append(trim(name))[1] END;

-- Also ignores articles and spaces: "The Hobbit" equals "Hobbit, The", and "J. K. Rowling" equals "JK Rowling".
CREATE MACRO normalize_name_compact(name) AS
    replace(regexp_replace(normalize_name(name), '^(the|an?) | the$', '', 'g'), ' ', '');

-- Whether the normalized `text` contains the normalized `phrase` as whole words.
CREATE MACRO contains_phrase(text, phrase) AS
    if(contains(text, phrase), contains(' ' || text || ' ', ' ' || phrase || ' '), false);

-- Also accepts a trailing s, as in "Stoker's" and "airlines".
CREATE MACRO contains_phrase_or_plural(text, phrase) AS
    if(contains(text, phrase), contains_phrase(text, phrase) OR contains_phrase(text, phrase || 's'), false);

-- Sorts a list and removes duplicates and NULLs. Most lists have one item, and list_distinct is slow even for those.
CREATE MACRO to_sorted_set(items) AS
    if(len(items) < 2 AND (items = [] OR items[1] NOTNULL), items, list_sort(list_distinct(items)));

-- Ids and random keys use MD5, because DuckDB's hash() may change between versions.
CREATE MACRO compute_id_hash(text) AS left(md5(text), 16);
CREATE MACRO compute_fact_id(subject_id, relation, object_id, value) AS
    'f' || compute_id_hash(concat_ws('|', subject_id, relation, coalesce(object_id, value)));

-- A reproducible random key below 2 ** 60.
CREATE MACRO seeded_hash(seed, text) AS ('0x' || left(md5(seed || '|' || text), 15))::BIGINT;

-- A random key below 2 ** 31 from two seeded hashes. For millions of pairs, this is far cheaper than seeded_hash.
CREATE MACRO combine_hashes(left_hash, right_hash) AS
    ((left_hash >> 30) * (right_hash & 1073741823) + (left_hash & 1073741823) * (right_hash >> 30)) % 2147483647;

-- Whether text that should be a name contains an IRI, or an id of Wikidata, IMDb or Open Library.
CREATE MACRO has_raw_id(text) AS regexp_matches(text, '\b(Q\d{2,}|(tt|nm)\d{7,}|OL\d+[AWM])\b|https?://');

-- The year 0 of ISO 8601 is displayed as 1 BC.
CREATE MACRO extract_year(iso_date) AS regexp_extract(iso_date, '^-?\d+')::INTEGER;
CREATE MACRO format_year(year) AS if(year > 0, year::VARCHAR, (1 - year) || ' BC');

CREATE MACRO format_number(number) AS rtrim(rtrim(try_cast(number AS DECIMAL(28, 3))::VARCHAR, '0'), '.');

-- "1,234" and "1.234" give NULL, because the separator can mark either thousands or decimals.
CREATE MACRO parse_number(text) AS CASE
    WHEN regexp_full_match(text, '[1-9]\d{0,2}[.,]\d{3}') THEN NULL
    WHEN regexp_full_match(text, '[+-]?\d+([.,]\d+)?') THEN format_number(replace(text, ',', '.'))
    END;

-- The number may be followed by its unit, in full or abbreviated: "90 minutes", "90 min".
CREATE MACRO parse_quantity(text, unit) AS CASE
    WHEN NOT contains(text, ' ') THEN parse_number(text)
    WHEN regexp_full_match(text, '\S+ \pL{3,}\.?') AND starts_with(unit, rtrim(lower(split_part(text, ' ', 2)), 's.'))
        THEN parse_number(split_part(text, ' ', 1))
    END;
