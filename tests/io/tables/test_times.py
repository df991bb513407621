import datetime as dt

import pytest

from core.errors import InputError
from core.io.tables.headers import TIME_HEADER_PATTERNS, Vocabulary
from core.io.tables.options import AmbiguousInputError, TableOptions
from core.io.tables.reader import read_tables
from core.io.tables.report import ParseReport
from core.io.tables.times import parse_row_times


def parse_time_rows(header, *rows, **option_values):
    """Parse a table of `header` and `rows`. Return its UTC times as strings, and the report's text."""
    report, options = ParseReport(), TableOptions(**option_values)
    text = "\n".join(f"{row};x" for row in (header, *rows))
    (table,) = read_tables(text.encode(), Vocabulary(TIME_HEADER_PATTERNS), options, report)
    times = parse_row_times(table, options, lambda _: (dt.UTC, "assumed")).utc
    return [str(time)[:16] for time in times], "\n".join(report.format_lines())


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "2015-08-07 06:00",
        "2015-08-07T06:00:00.000Z",
        "2015/8/7 6:00",
        "2015.08.07 06",
        "2015080706",
        "2015080706Z",
        "2015080706.0",
        "201508070600",
        "20150807T060000",
        "20150807 0600",
        "2015-08-07T14:00+08:00",
        "2015-08-07 14:00:00 UTC+8",
        "2015-08-07 01:00-0500",
        "2015-08-07 15:00 JST",
        "104/8/7 06:00",
        "104080706",
        "民國104年8月7日6時",
        "2015年8月7日 06时00分",
        "2015/8/7 上午 06:00:00",
        "7 Aug 2015 06:00",
        "07-Aug-15 06:00",
        "Fri, August 7, 2015 6:00 AM",
        "２０１５／８／７　６：００",
        "42223.25",
        "1438927200",
        "1438927200000",
    ],
)
def test_time_formats_parse_to_same_instant(text):
    assert parse_time_rows("time", text)[0] == ["2015-08-07T06:00"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2015/8/7 24:00", "2015-08-08T00:00"),
        ("2015123124", "2016-01-01T00:00"),
        ("2015-08-07T08:00+08:00", "2015-08-07T00:00"),
        ("2015/8/7 上午 12:00:00", "2015-08-07T00:00"),
        ("2015/8/7 下午 12:30:00", "2015-08-07T12:30"),
        ("2015/8/7 6:00 pm", "2015-08-07T18:00"),
        ("101/2/29", "2012-02-29T00:00"),
    ],
)
def test_day_and_year_boundaries_are_parsed(text, expected):
    assert parse_time_rows("time", text)[0] == [expected]


@pytest.mark.parametrize(
    "text",
    ["2015-02-30", "2015-08-07 25:00", "2015-08-07 06:61", "soon", "0001-01-01", "2015-08-07 06:00 PDT"],
)
def test_invalid_time_drops_its_row(text):
    times, report = parse_time_rows("time", "2015-08-07 06:00", text)
    assert times == ["2015-08-07T06:00", "NaT"]
    assert f"row 3 dropped: '{text}' is not a time" in report


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("date;time", "2015/8/7;06:00"),
        ("Date;Hour", "20150807;6"),
        ("date;time", "2015-08-07 00:00:00;600"),
        ("date;time", "42223;0.25"),
        ("year;month;day;hour;minute", "2015;8;7;6;0"),
        ("年;月;日;時", "104;8;7;6"),
        ("日期;時間(UTC+8)", "2015/8/7;14:00"),
        ("台灣時間;y", "2015/8/7 14:00;1"),
        ("All times are UTC+8\ntime", "2015/8/7 14:00"),
        ("Storms of Taiwan\ntime", "2015/8/7 06:00"),
    ],
)
def test_split_time_columns_and_header_zones_are_parsed(header, row):
    assert parse_time_rows(header, row)[0] == ["2015-08-07T06:00"]


@pytest.mark.parametrize(
    ("rows", "expected_date"),
    [
        (["07/08/2015", "08/08/2015"], "2015-08-07"),
        (["08/07/2015", "08/08/2015"], "2015-08-07"),
        (["07/08/2015", "25/08/2015"], "2015-08-07"),
        (["8/7/15", "8/8/15", "8/9/15"], "2015-08-07"),
        (["07.08.2015"], "2015-08-07"),
        (["99/12/31", "100/1/1"], "2010-12-31"),
    ],
)
def test_date_order_is_inferred(rows, expected_date):
    times, report = parse_time_rows("time", *rows)
    assert times[0] == f"{expected_date}T00:00"
    assert "Dates: " in report


def test_ambiguous_dates_require_date_order_option():
    rows = "07/08/2015 00:00", "07/08/2015 06:00"
    with pytest.raises(InputError, match=r"Row 2: .* may be 2015-08-07 or 2015-07-08.*--date-order"):
        parse_time_rows("time", *rows)
    assert parse_time_rows("time", *rows, date_order="mdy")[0][0] == "2015-07-08T00:00"
    with pytest.raises(InputError, match="may be 1998-08-07 or 2009-08-07"):
        parse_time_rows("time", "98/8/7", "98/8/8")
    assert parse_time_rows("time", "98/8/7", date_order="minguo")[0] == ["2009-08-07T00:00"]


@pytest.mark.parametrize("zone", ["+08:00", "8", "UTC+8", "Asia/Taipei", "taiwan"])
def test_time_zone_option_applies_only_to_naive_times(zone):
    times, report = parse_time_rows("time", "2015-08-07 08:00", "2015-08-07 08:00Z", time_zone=zone)
    assert times == ["2015-08-07T00:00", "2015-08-07T08:00"]
    assert "as you chose" in report


@pytest.mark.parametrize("zone", ["Mars/Olympus", "UTC+99", "noon"])
def test_unknown_time_zone_is_rejected(zone):
    with pytest.raises(InputError, match="Unknown time zone"):
        parse_time_rows("time", "2015-08-07", time_zone=zone)


def test_date_header_is_accepted_for_day_of_month():
    header = "Year;Month;date_UTC;Time_UTC;DateTime_UTC"
    assert parse_time_rows(header, "2030;8;6;18;8/6/30 18:00")[0] == ["2030-08-06T18:00"]


@pytest.mark.parametrize("header", ["Local time", "time (local)", "當地時間"])
def test_local_time_header_requires_time_zone_option(header):
    with pytest.raises(AmbiguousInputError, match="--time-zone"):
        parse_time_rows(header, "2030-08-07 08:00")
    assert parse_time_rows(header, "2030-08-07 08:00", time_zone="+08:00")[0] == ["2030-08-07T00:00"]
