"""Parsing of dates and times of day. Extends pandas and dateutil with Minguo years and Chinese formats."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from dateutil import parser

from ...arrays import DAY, Floats, Times, get_year
from ...errors import InputError
from ...language import Message
from .options import AmbiguousInputError
from .report import ParseReport, quote_text

DATE_ORDERS = {
    "ymd": Message("year, month, day"),
    "dmy": Message("day, month, year"),
    "mdy": Message("month, day, year"),
    "minguo": Message("Minguo year, month, day"),
}
MIN_YEAR, MAX_YEAR = 1840, 2199
MINGUO_EPOCH = 1911
NOT_A_TIME = np.datetime64("NaT", "s")
_UNAMBIGUOUS_FORMATS = ["%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y"]
_FORMATS_BY_ORDER = {"dmy": ["%d %m %Y", "%d %m %y"], "mdy": ["%m %d %Y", "%m %d %y"], "ymd": ["%y %m %d"]}
_COMPACT = r"(1[89]\d\d|2[01]\d\d|[01]\d\d)(0[1-9]|1[0-2])([0-3]\d)((?:\d\d){0,3})(?:\.0+)?"
_REWRITES = {
    r"^'|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ": "",
    r"(\d)(st|nd|rd|th)\b": r"\1",
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?": r" \1 ",
    rf"^{_COMPACT}(\D.*)?$": r"\1-\2-\3 \4\5",
}
_TIMESTAMP = (
    r"^\s*(?P<date>(?:民國\s*)?\w+[-/.年, ]+\w+[-/.月, ]+(?:\d{4}|\d\d?))\s*日?[t_,\s]*"
    r"(?P<time>(?:[上下]午)?\s*\d[\d:.h時时點点分秒]*\s*(?:[ap]\.?m\.?)?)?\s*(?P<zone>[-+(a-z].*)?$"
)
_TIME_OF_DAY_REWRITES = {r"^([上下]午)(.*)": r"\2 \1", r"^\s*(\d\d?)[.h]?(\d\d)?\s*([ap].*)?$": r"\1h\2 \3"}
_SPREADSHEET_EPOCH_DAYS = 25569  # from a spreadsheet's day 0 to 1970
# A numeric time is a spreadsheet serial date, Unix seconds or Unix milliseconds, according to its magnitude.
_MAX_SERIAL_DAYS, _MIN_UNIX_S, _MAX_UNIX_S, _MIN_UNIX_MS = 1e5, 1e8, 7e9, 1e11
_MIN_MINGUO_YEAR = 38  # 1949, when the records begin


class _ChineseParserInfo(parser.parserinfo):  # type: ignore[misc]
    HMS = [("h", "時", "时", "點", "点"), ("m", "分"), ("s", "秒")]  # noqa: RUF012
    AMPM = [("am", "a", "上午"), ("pm", "p", "下午")]  # noqa: RUF012


def build_dates(year: Floats, month: Floats, day: Floats) -> Times:
    """Build dates from arrays of `year`, `month` and `day`. Invalid or out-of-range dates are NaT."""
    valid = (year >= MIN_YEAR) & (year <= MAX_YEAR) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    dates = months.astype("datetime64[D]") + np.where(valid, day - 1, 0).astype("timedelta64[D]")
    return np.where(valid & (dates.astype("datetime64[M]") == months), dates, NOT_A_TIME)


def normalize_date_text(text: pd.Series) -> pd.Series:
    """Rewrite compact dates, spreadsheet serial dates and Unix times in `text` as dates with separators."""
    text = (text if text.str.isascii().all() else text.str.normalize("NFKC")).str.lower()
    numeric_text = text[text.str.fullmatch(r"[0-9]{5,14}(\.[0-9]+)?")]
    if numeric_text.str.fullmatch(_COMPACT).mean() < 0.5:
        text.update(_format_numeric_times(numeric_text.astype(float)))
    return _apply_rewrites(text, _REWRITES).str.strip()


def parse_timestamps(
    text: pd.Series, order: str | None, report: ParseReport
) -> tuple[Times, Floats, pd.Series]:
    """Parse `text` into dates (NaT if invalid), seconds after midnight, and trailing time zone text.

    `order` is a key of `DATE_ORDERS`, or `None` to infer it.
    """
    if order is not None and order not in DATE_ORDERS:
        raise InputError("The date order is one of: {orders}.", orders=", ".join(DATE_ORDERS))
    with suppress(pa.ArrowInvalid):  # Fast path for plain ISO 8601 times, which large files use.
        times = pa.array(text).cast(pa.timestamp("s")).to_numpy(zero_copy_only=False)
        if len(times) and get_year(times.min()) >= MIN_YEAR and get_year(times.max()) <= MAX_YEAR:
            dates = times.astype("datetime64[D]").astype(times.dtype)
            return dates, (times - dates).astype(float), pd.Series("", range(len(times)), "str")
    codes, unique_values = pd.factorize(text)
    normalized = normalize_date_text(pd.Series(unique_values, dtype="str")).astype(pd.ArrowDtype(pa.string()))
    parts = normalized.str.extract(_TIMESTAMP).fillna("").astype("str").iloc[codes].set_axis(text.index)
    dates, seconds = _parse_dates(parts["date"], order, report), parse_time_of_day_s(parts["time"])
    dates[np.isnan(seconds)] = NOT_A_TIME
    return dates, np.nan_to_num(seconds), parts["zone"].reset_index(drop=True)


def parse_time_of_day_s(time_strings: pd.Series) -> Floats:
    """Parse `time_strings` into seconds after midnight: 0 for a blank, 86,400 for 24:00, NaN if invalid."""
    parser_info = _ChineseParserInfo()

    def parse_seconds(time_string: str) -> float:
        if re.fullmatch(r"24[0:h時时點点分秒\s]*", time_string):
            return 86400
        try:
            time = parser.parse(f"2000-01-01 {time_string}", parser_info, ignoretz=True)
        except (ValueError, OverflowError):
            return np.nan
        return float(round(time.hour * 3600 + time.minute * 60 + time.second + time.microsecond / 1e6))

    codes, unique_values = pd.factorize(time_strings)
    normalized = _apply_rewrites(pd.Series(unique_values), _TIME_OF_DAY_REWRITES)
    unique_seconds = np.array([parse_seconds(time_string) for time_string in normalized])
    return np.asarray(unique_seconds[codes])


def _format_numeric_times(numbers: pd.Series) -> pd.Series:
    """Format spreadsheet serial dates, which have no zone, or Unix times, which are UTC, as ISO 8601 text."""
    if numbers.median() < _MAX_SERIAL_DAYS:
        # Round to minutes, because serial dates are often saved with few decimals.
        seconds, zone = ((numbers - _SPREADSHEET_EPOCH_DAYS) * 1440).round() * 60, ""
    else:
        seconds = numbers / 1000 if numbers.median() > _MIN_UNIX_MS else numbers
        seconds, zone = seconds.where(numbers >= _MIN_UNIX_S), "z"
    times = pd.to_datetime(seconds.where(seconds.abs() < _MAX_UNIX_S).round(), unit="s")
    return times.dt.strftime("%Y-%m-%d %H:%M:%S") + zone


def _apply_rewrites(text: pd.Series, rewrites: dict[str, str]) -> pd.Series:
    for pattern, replacement in rewrites.items():
        text = text.str.replace(pattern, replacement, regex=True)
    return text


def _parse_with_formats(text: pd.Series, formats: list[str]) -> Times:
    """Parse each of `text` with the first of `formats` that matches. Two-digit years map to 1950-2049."""
    dates = np.full(len(text), NOT_A_TIME)
    for date_format in formats:
        parsed = pd.to_datetime(text.where(np.isnat(dates)), format=date_format, errors="coerce")
        if "%y" in date_format:
            parsed = parsed.mask(parsed.dt.year >= 2050, parsed - pd.DateOffset(years=100))
        parsed = parsed.where(parsed.dt.year.between(MIN_YEAR, MAX_YEAR))
        dates = np.where(np.isnat(dates), parsed.to_numpy("datetime64[s]"), dates)
    return dates


def _parse_dates(date_text: pd.Series, order: str | None, report: ParseReport) -> Times:
    codes, unique_values = pd.factorize(date_text)
    text = pd.Series(unique_values).str.replace(r"[^0-9a-z]+", " ", regex=True).str.strip()
    numbers = text.str.extract(r"^(\d{1,3}) (\d\d?) (\d\d?)$").astype(float).to_numpy().T
    minguo_dates = build_dates(numbers[0] + MINGUO_EPOCH, numbers[1], numbers[2])
    is_minguo = (text.str.match(r"\d{3} ") | unique_values.str.startswith("民國")).to_numpy()
    if is_minguo.any() and order is None:
        is_minguo = is_minguo | text.str.match(r"\d\d ").to_numpy()
    dates = np.where(is_minguo, minguo_dates, _parse_with_formats(text, _UNAMBIGUOUS_FORMATS))
    if (is_minguo & ~np.isnat(dates)).any():
        report.add_fact(Message("Dates"), Message("Minguo calendar (year 104 is 2015)"))
    is_ambiguous = text.str.fullmatch(r"\d\d? \d+ \d+").to_numpy() & ~is_minguo
    if is_ambiguous.any():
        candidates = {
            name: _parse_with_formats(text[is_ambiguous], formats)
            for name, formats in _FORMATS_BY_ORDER.items()
        }
        candidates["minguo"] = minguo_dates[is_ambiguous]
        if order is None:
            if unique_values[is_ambiguous].str.contains(".", regex=False).all():
                del candidates["mdy"]  # Month-first dates are not written with dots.
            if (numbers[0][is_ambiguous] < _MIN_MINGUO_YEAR).any():
                del candidates["minguo"]
            order = _infer_date_order(candidates, date_text.drop_duplicates()[is_ambiguous])
        report.add_fact(Message("Dates"), DATE_ORDERS[order])
        dates[is_ambiguous] = candidates[order]
    return np.asarray(dates[codes])


def _infer_date_order(candidates: dict[str, Times], date_text: pd.Series) -> str:
    """Return the date order that gives consecutive days, or else the most valid dates.

    Raises `AmbiguousInputError` if tied orders give different dates.
    """
    counts = {name: int((~np.isnat(dates)).sum()) for name, dates in candidates.items()}

    def score_order(name: str) -> tuple[bool, int]:
        gaps = np.diff(np.unique(candidates[name][~np.isnat(candidates[name])]))
        is_daily = len(gaps) > 0 and (gaps == DAY).mean() >= 0.5
        return bool(is_daily and 2 * counts[name] >= max(counts.values())), counts[name]

    best = max(candidates, key=score_order)
    tied_orders = [name for name in candidates if score_order(name) == score_order(best)]
    for tied_order in tied_orders:
        # Compare as integers, so that NaT equals NaT.
        is_different = candidates[tied_order].view(np.int64) != candidates[best].view(np.int64)
        if is_different.any():
            index = int(is_different.argmax())
            question = Message(
                "Row {row}: {text} may be {first} or {second}.",
                row=date_text.index[index],
                text=quote_text(date_text.iloc[index]),
                first=candidates[best][index].astype("datetime64[D]"),
                second=candidates[tied_order][index].astype("datetime64[D]"),
            )
            choices = {name: DATE_ORDERS[name] for name in tied_orders}
            raise AmbiguousInputError(question, "date_order", choices)
    return best
