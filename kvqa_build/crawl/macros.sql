-- Macros for parsing and validating the text in sources. The parsers return NULL for invalid text.

CREATE MACRO format_iso_year(year) AS if(year < 0, '-', '') || format('{:04d}', abs(year));

-- In a year without a month, -44 means 44 BC and 0 means unknown. ISO 8601 instead writes 1 BC as the year 0.
CREATE MACRO convert_year_to_iso(year) AS
    CASE WHEN year > 0 THEN format_iso_year(year) WHEN year < 0 THEN format_iso_year(year + 1) END;

-- 25/11/1990 has one valid interpretation. 01/02/2003 is ambiguous, so only its year is certain.
CREATE MACRO is_numeric_date(text) AS regexp_full_match(text, '\d\d?[./-]\d\d?[./-]\d{4}');
CREATE MACRO parse_day_first(text) AS try_strptime(translate(text, '.-', '//'), '%d/%m/%Y');
CREATE MACRO parse_month_first(text) AS try_strptime(translate(text, '.-', '//'), '%m/%d/%Y');
CREATE MACRO is_ambiguous_date(text) AS
    if(is_numeric_date(text), parse_day_first(text) <> parse_month_first(text), false);

-- Returns YYYY, YYYY-MM or YYYY-MM-DD.
CREATE MACRO parse_date(text) AS CASE
    WHEN regexp_full_match(text, '(-\d{1,4}|[0-2]?\d{3})([.,]0+)?')
        THEN convert_year_to_iso(regexp_extract(text, '^-?\d+')::INTEGER)
    WHEN NOT regexp_matches(text, '\b[0-2]\d{3}\b') THEN NULL  -- "95" has no century, and 9999 is not a real year.
    WHEN regexp_full_match(text, '\d{4}-(0[1-9]|1[0-2])') THEN text
    WHEN is_ambiguous_date(text) THEN right(text, 4)
    WHEN is_numeric_date(text) THEN strftime(coalesce(parse_day_first(text), parse_month_first(text)), '%Y-%m-%d')
    ELSE coalesce(
        strftime(try_strptime(regexp_replace(text, '[T ]\d\d:\d\d.*', ''), [
            '%Y-%m-%d', '%Y/%m/%d', '%Y.%m.%d', '%d %B %Y', '%d %b %Y', '%d-%b-%Y', '%B %d, %Y', '%b %d, %Y'
        ]), '%Y-%m-%d'),
        strftime(try_strptime(text, ['%B %Y', '%b %Y']), '%Y-%m'))
    END;

CREATE MACRO parse_value(text, datatype, unit) AS
    CASE datatype WHEN 'date' THEN parse_date(text) WHEN 'quantity' THEN parse_quantity(text, unit) ELSE text END;

-- Applies NFC, removes zero-width characters and soft hyphens, and collapses whitespace. Blank text gives NULL.
-- The first branch is a fast path for ASCII text that needs no change.
CREATE MACRO normalize_whitespace(text) AS
    if(regexp_full_match(text, '[!-~]+( [!-~]+)*'), text, nullif(trim(regexp_replace(
        regexp_replace(nfc_normalize(text), '[\x{200B}\x{FEFF}\x{AD}]', '', 'g'), '[\s\pZ]+', ' ', 'g')), ''));

-- Whether the text marks a missing value. It is never applied to an anchor's name, because a film can be "Unknown".
CREATE MACRO is_placeholder(text) AS regexp_full_match(text,
    '(?i)#?n[/.]?a\.?|\[?(n\. ?d|s\. ?n)\.?\]?|nan|null|none|unknown|tb[acd]|\\n|#[a-z/0]+[!?]|[-–—?]+|0+([.,]0+)?');

-- Whether the name refers to unnamed people, like "Various" or "et al.".
CREATE MACRO is_collective_name(name) AS
    regexp_matches(name, '(?i)^(various|anonymous|anon\.?|unknown)( \w+)?$|\bet al\b|^others$');

-- Whether the text is an id or a JSON object, which a source has given in place of a name.
CREATE MACRO is_id_or_record(text) AS regexp_full_match(text, 'Q\d{4,}|(nm|tt)\d{7,}|OL\d+[AWM]|\[?\{.*\}\]?');

CREATE MACRO get_name_reject_reason(text) AS CASE
    WHEN is_placeholder(text) THEN 'value is unknown'
    WHEN is_id_or_record(text) THEN 'value is an id or a record, not a name' END;

-- "Sammy Davis, Jr.", "Korea, Republic of" and "Norse, Old" are one name each, so chr(1) replaces their commas.
CREATE MACRO mask_inner_commas(text) AS regexp_replace(
    regexp_replace(text, ',( ?(Jr|Sr|II|III|IV|Inc|Ltd|Ph\.?D|M\.?D)\b)', chr(1) || '\1', 'g'),
    ',( *((North|South|Old|Middle|Ancient|Modern)( \([^)]*\))?|[\w'' ]+ of( the)?) *(,|$))', chr(1) || '\1', 'g');
CREATE MACRO split_names(text, separator_pattern) AS
    [replace(item, chr(1), ',') FOR item IN regexp_split_to_array(mask_inner_commas(text), separator_pattern)];
CREATE MACRO split_people(text) AS split_names(text, ',? and | & |,| / ');
CREATE MACRO may_be_multiple_names(text) AS
    if(regexp_matches(text, '[,;&/]| and '), contains(text, ';') OR len(split_people(text)) > 1, false);

-- Whether the text was decoded incorrectly, by the crawl or before it. The signs are U+FFFD, control characters, HTML
-- entities, and UTF-8 that was decoded as Latin-1 (Ã©), possibly also as Mac Roman (Ì©).
CREATE MACRO is_corrupt_text(text) AS regexp_matches(text,
    '[\x{FFFD}\x00-\x08\x0E-\x1F\x7F-\x9F]|&(amp|quot|#\d+)\b|Ã[\xA1-\xBF]|â€|Ì[_\xA1-\xFF]|\p{Ll}Ì|í[_¢£©¬À-Þ]|å¡');

-- An id has the form scheme:local_id.
CREATE MACRO get_id_scheme(id) AS split_part(id, ':', 1);
CREATE MACRO get_local_id(id) AS id[instr(id, ':') + 1:];

-- An entity normally has one id in each of these schemes, so two different ids indicate two different entities.
CREATE MACRO is_single_id_scheme(scheme) AS scheme IN ('wikidata', 'imdb');
-- These schemes identify editions, so one entity can have any number of their ids.
CREATE MACRO is_edition_scheme(scheme) AS scheme IN ('isbn', 'asin');
