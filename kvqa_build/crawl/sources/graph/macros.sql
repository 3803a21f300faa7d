-- Converts a Wikibase time, such as +1984-00-00T00:00:00Z, to YYYY, YYYY-MM or YYYY-MM-DD. The precisions 9, 10 and 11
-- mean year, month and day, and finer digits are meaningless. At any precision, a month or day that is 00 or does not
-- exist (30 February) is removed.
CREATE MACRO parse_wikibase_time(time, time_precision) AS regexp_replace(
    convert_year_to_iso(try_cast(regexp_extract(time, '^[+-]?\d+') AS INTEGER))
        || left(regexp_extract(time, '\d(-\d\d-\d\d)T', 1), 3 * (least(time_precision, 11) - 9)),
    '(\d)-00(?:-\d\d)?$|(-02)-3\d$|(-0[469]|-11)-31$', '\1\2\3');
