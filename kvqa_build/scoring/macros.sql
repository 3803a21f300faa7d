-- Converts a date such as "5th November 1930" or "May 1930" to ISO 8601, at the precision of the text.
CREATE OR REPLACE MACRO parse_predicted_date(text) AS CASE
    WHEN regexp_matches(text, '^\d{4}(-\d\d){0,2}([T ][\d:.]+Z?)?$') THEN left(text, 10)
    WHEN regexp_matches(text, '\pL{3}.* \d{4}$') THEN coalesce(
        try_strptime(regexp_replace(regexp_replace(text, '(\d)(st|nd|rd|th)\b', '\1'), '[,.]', '', 'g'),
                     ['%d %B %Y', '%d %b %Y', '%B %d %Y', '%b %d %Y']).strftime('%Y-%m-%d'),
        try_strptime(regexp_replace(text, '[,.]', '', 'g'), ['%B %Y', '%b %Y']).strftime('%Y-%m'))
    END;

-- Parses a number word, or digits with an optional unit. The questions are in English, so "1,200" is 1200, not 1.2.
CREATE OR REPLACE MACRO parse_predicted_number(text, unit) AS coalesce(
    (list_position(['zero', 'one', 'two', 'three', 'four', 'five', 'six', 'seven', 'eight', 'nine', 'ten', 'eleven',
                    'twelve'], lower(text)) - 1)::VARCHAR,
    parse_quantity(regexp_replace(text, '(\d),(\d{3})\b', '\1\2', 'g'), unit));
