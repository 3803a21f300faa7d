"""Convert RDF dates to the format of Wikibase's JSON, which writes a date as historical sources do."""

import re
from datetime import date

# Wikibase's codes for the precision of a time.
YEAR_PRECISION = 9
MONTH_PRECISION = 10
DAY_PRECISION = 11

_DATE = re.compile(r"(-?\d+)(?:-(\d\d))?(?:-(\d\d))?")
_GREGORIAN_CYCLE_YEARS = 400  # The calendar repeats after this period.
_GREGORIAN_CYCLE_DAYS = 146_097
_JULIAN_CYCLE_DAYS = 1461  # four years
_FIVE_MONTH_DAYS = 153  # March to July, and August to December
_JULIAN_EPOCH_OFFSET_DAYS = 307  # from 1 March of the Julian year 0 to the day that has the `date.toordinal` value 0


def convert_to_wikibase_time(rdf_date: str, precision: int, *, is_julian: bool = False) -> str:
    """Undo the two conversions of RDF, which numbers 1 BC as the year 0, and writes Julian dates as Gregorian ones."""
    match = _DATE.match(rdf_date)
    assert match
    year, month, day = (int(part or 0) for part in match.groups())
    if is_julian and precision >= DAY_PRECISION:
        year, month, day = _convert_gregorian_to_julian(year, month, day)
    if year <= 0 and precision >= YEAR_PRECISION:
        year -= 1
    return f"{year:+05}-{month:02}-{day:02}T00:00:00Z"


def _convert_gregorian_to_julian(year: int, month: int, day: int) -> tuple[int, int, int]:
    # `date` supports only the years 1 to 9999, so the ordinal is computed in the second cycle and then shifted.
    cycle_index, year_in_cycle = divmod(year, _GREGORIAN_CYCLE_YEARS)
    month_ordinal = date(year_in_cycle + _GREGORIAN_CYCLE_YEARS, month, 1).toordinal()
    ordinal = month_ordinal + day - 1 + (cycle_index - 1) * _GREGORIAN_CYCLE_DAYS
    # In this calculation a year starts on 1 March, so that the leap day is its last day.
    julian_year, quarter_days = divmod(4 * (ordinal + _JULIAN_EPOCH_OFFSET_DAYS) + 3, _JULIAN_CYCLE_DAYS)
    months_since_march, fifth_days = divmod(5 * (quarter_days // 4) + 2, _FIVE_MONTH_DAYS)
    years_to_add, month_index = divmod(months_since_march + 2, 12)
    return julian_year + years_to_add, month_index + 1, fifth_days // 5 + 1
