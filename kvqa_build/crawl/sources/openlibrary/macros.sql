-- Macros for the JSON records of Open Library.

-- A key is a path such as /works/OL45883W.
CREATE MACRO convert_key_to_id(key) AS 'openlibrary:' || regexp_extract(key, '[^/]+$');

-- The items of `authors` occur in three formats.
CREATE MACRO get_author_id(item) AS
    convert_key_to_id(coalesce(item ->> '$.author.key', item ->> '$.key', item ->> '$.author'));

CREATE MACRO get_language_codes(languages) AS [get_local_id(convert_key_to_id(item.key)) FOR item IN languages];

CREATE MACRO get_isbns(record) AS list_concat(record.isbn_13, record.isbn_10);

CREATE MACRO get_title(record) AS normalize_whitespace(concat_ws(' ', record.title_prefix, record.title));

-- Removes the check digit and the prefix 978, so that an ISBN-10 and its ISBN-13 have the same key.
CREATE MACRO get_isbn_key(text) AS
    regexp_replace(regexp_replace(text, '[^\dXx]', '', 'g'), '^978(\d{9}).$|(.*).$', '\1\2');

-- Librarians write "[1972]" for a year that is not printed, and "c1985" for a copyright year. Both are accepted.
-- "[1972?]" is a guess, so it is left unchanged and fails to parse.
CREATE MACRO remove_date_markup(text) AS regexp_replace(text, '^\[?[c©p]?(\d{4})\]?\.?$|^(.*?)\.?$', '\1\2');
