"""Interpretation of rain column headers, and selection of the columns to read."""

import re
from dataclasses import dataclass

from ...errors import InputError
from ...language import Message
from ..tables.headers import BRACKETS, normalize_header
from ..tables.numbers import build_unknown_unit_error, find_unit, normalize_label, normalize_text
from ..tables.options import MAX_CHOICES, AmbiguousInputError
from ..tables.report import quote_text
from ..tables.table import Table
from .columns import DEPTH_UNITS, RAIN_UNITS
from .units import SPAN, has_scale_factor, parse_span_h

_DEPTH_PATTERN = "|".join(unit.pattern for unit in DEPTH_UNITS.values())
_WINDOWS_H = {r"hour": 1, r"daily|day|^日": 24, r"event|storm.?total|week": 168, r"month|year|^[月年]": 720}
_MEMBER = (
    r"(member|mem|ens(emble)?|run|scenario|成[員员]|情境|(?<![a-z/])(?<!kg.)[em](?=\d))[ _#-]?\d+"
    r"|control|ctrl|ctl"
)
_MODEL = r"(?<![a-z])(ecmwf|a?ifs|gfs|gefs|icon|wrf|jma|gem|ukmo|(cma|kma|bom|ncep|meteofrance)_|best_match)"
_RUNNING = r"cum(?!ec)|(?<![a-z])acc(?![a-z])|running|since|so.far|to.date|today|累[積计計积加]|本日"
_COMPONENT = r"convective|large.?scale|stratiform|showers|對流"
_MEAN = r"mean|average|avg|areal|catchment|basin|平均|集水區|流域|面雨量"
_SUM = r"total|sum|合計|[總总]"
# These words mark variants of one series, not separate gauges.
_VARIANT = (
    r"(?<![a-z])(max|min|low|high|lower|upper|median|peak|[pq]\d\d?|obs|observed|measured|forecast|fcst|raw|"
    r"corrected|adjusted|rate|intensity)(imum)?(?![a-z])|最[大小]|[上下]限|觀測|實測|預[報測]|[強强]度"
)
_UNQUALIFIED_NAME = (
    r"(total)?(rain(fall)?|precip(itation)?|prcp|precp|pr?|ppt?|tp)(sum|total|amount)?(mm|in)?"
    r"|(集水區)?(平均)?[時日]?(降?雨量?|降水量?)(mm)?"
)
_RAIN_WORD = r"rain|precip|precp|prcp|雨|降水"
_QUALIFIER = (
    rf"{_MEMBER}|{_MODEL}|{_RUNNING}|{_MEAN}|{_SUM}|{_VARIANT}|{_RAIN_WORD}|\d ?(h|min|小時)|hourly|daily"
)


@dataclass(frozen=True)
class RainUnit:
    """A unit of rain depth or rate. `factor_mm` converts its depth to mm."""

    name: str
    factor_mm: float
    rate_period_h: float | None = None  # None for a depth


@dataclass(frozen=True)
class RainColumn:
    """A candidate rain column, with the properties that its header implies."""

    position: int
    label: str

    def has_pattern(self, pattern: str) -> bool:
        """Return whether the normalised label contains the regular expression `pattern`."""
        return bool(re.search(pattern, normalize_text(self.label)))

    @property
    def period_h(self) -> float | None:
        """Accumulation period in the header, as in "rain_24h" or "6小時雨量".

        In "mm/6h" it belongs to the unit.
        """
        label = re.sub(
            "[一二兩三四五六七八九十]+(?=小[時时]|分鐘)", _convert_chinese_numeral, normalize_text(self.label)
        )
        span = re.search(rf"(?<![/\d.])(?<!per_)(?=\d){SPAN}", label)
        if span and span["word"] not in "s秒時时日" and parse_span_h(span):
            return parse_span_h(span)
        return 1 if self.has_pattern(r"^(小?[時时]雨量|hourly)") else None

    @property
    def window_h(self) -> float | None:
        """Window named by a word such as "daily", which may mean a moving sum or a running total."""
        name = re.sub(r"(/|per).*", "", self.name)
        return next((hours for pattern, hours in _WINDOWS_H.items() if re.search(pattern, name)), None)

    @property
    def is_running(self) -> bool:
        """Whether the header names a running total.

        Chinese headers also call a fixed period's rain accumulated.
        """
        return self.has_pattern(_RUNNING) and self.period_h is None

    @property
    def resets_daily(self) -> bool:
        """Whether a running total would reset daily."""
        return self.resets_at_midnight or self.has_pattern(r"today|daily|日")

    @property
    def resets_at_midnight(self) -> bool:
        """Whether this is WRA's "accumulaterainfallincatchment", which resets at midnight in Taiwan."""
        return self.has_pattern("incatchment")

    @property
    def is_member(self) -> bool:
        """Whether the header names an ensemble member or a model."""
        return self.has_pattern(_MEMBER) or self.has_pattern(_MODEL)

    @property
    def name(self) -> str:
        """Normalised label without the bracketed unit."""
        return re.sub(BRACKETS, "", normalize_text(self.label)).strip()

    def compute_rank(self, step_h: float) -> tuple[float, ...]:
        """Return a sort key, lowest for the best match to `step_h`.

        Columns of equal rank measure one quantity.
        """
        period_h = self.period_h or self.window_h or step_h
        name = normalize_header(re.sub(_MEMBER, "", self.name))
        is_unqualified = bool(re.fullmatch(_UNQUALIFIED_NAME, name))
        names_rain = self.has_pattern(_RAIN_WORD) or self.has_pattern(_MEAN)
        name_rank = 0 if is_unqualified else 1 if names_rain else 2
        # Models give precipitation as the total of rain, showers and snow.
        if is_unqualified:
            is_total = self.has_pattern("prec|total|tp")
        else:
            is_total = self.is_member and self.has_pattern("^precipitation_")
        is_component = self.has_pattern(_COMPONENT)
        return (
            period_h < step_h,
            self.is_running,
            abs(period_h - step_h),
            is_component,
            name_rank,
            not is_total,
        )


def parse_rain_unit(text: str) -> RainUnit | None:
    """Parse a depth or rate unit, such as "mm/h", "mm_per_day" or "kg m-2 s-1"; else return `None`."""
    text = re.sub(r"(?<![a-z])mm(h|hr|ph|day)\b", r"mm/\1", normalize_text(text)).replace("/ph", "/h")
    depth = find_unit(text, DEPTH_UNITS)
    has_multiplier = re.search(r"(?<![a-z_\d])x?10{1,3}(\^?-?\d)? ?(mm|cm|m|in)\b", text)
    if not depth or (has_multiplier and depth[0] != "0"):
        return None
    suffix = re.split(rf"(?<![a-z])(?:{DEPTH_UNITS[depth].pattern})(?![a-z])", text)[-1]
    rate_match = re.match(rf"[ _]?(/|per|每) ?{SPAN}", suffix) or re.match(rf"[ _.·]+(?!\d){SPAN}", suffix)
    if rate_match and parse_span_h(rate_match):
        return RainUnit(
            f"{depth}/{rate_match['count'] or ''}{rate_match['word']}",
            DEPTH_UNITS[depth].factor,
            parse_span_h(rate_match),
        )
    return None if re.match(r"[ _]?(/|per)", suffix) else RainUnit(depth, DEPTH_UNITS[depth].factor)


def resolve_rain_unit(label: str, requested_unit: str | None) -> RainUnit | None:
    """Return `requested_unit`, else the unit in `label`, else `None`. An unknown unit raises `InputError`."""
    if requested_unit:
        unit = parse_rain_unit(requested_unit)
        if unit and not has_scale_factor(f"({requested_unit})", _DEPTH_PATTERN):
            return unit
        raise build_unknown_unit_error(requested_unit, RAIN_UNITS)
    text = normalize_label(label)
    brackets = re.findall(BRACKETS, text)
    unit = next(filter(None, map(parse_rain_unit, [*brackets, text])), None)
    is_scaled = has_scale_factor(label, _DEPTH_PATTERN)
    if unit and not is_scaled:
        return unit
    unrecognised = [
        bracket
        for bracket in brackets
        if re.search(r'[a-z/%"]', bracket) and not re.search(_QUALIFIER, bracket)
    ]
    if is_scaled or unrecognised or re.search(r"/|[ _](per|ft|feet|ml|m3|um)(?![a-z])", text):
        raise build_rain_unit_error(Message("The unit of {header} is unknown.", header=quote_text(label)))
    return None


def build_rain_unit_error(question: Message) -> AmbiguousInputError:
    """Build the error that asks the user for `rain_unit`."""
    return AmbiguousInputError(question, "rain_unit", {unit: unit for unit in RAIN_UNITS})


def build_hour_columns_error() -> InputError:
    """Build the error for a table that has a column for each hour of the day."""
    return InputError("The hours of each day are in columns. Give each hour a row of its own.")


def find_rain_components(table: Table) -> list[RainColumn]:
    """Return a model's two rain components, to be summed, if `table` has both and no total; else `[]`."""
    columns = [RainColumn(position, table.get_label(position)) for position in table.roles["rain"]]
    names = sorted(
        re.sub("precip(itation)?|rain(fall)?|mm", "", normalize_header(column.name)) for column in columns
    )
    has_total = any(column.has_pattern("^prec") for column in columns)
    are_components = names in (["", "showers"], ["convective", "largescale"], ["convective", "stratiform"])
    return columns if are_components and not has_total else []


def select_rain_columns(table: Table, step_h: float, is_user_selected: bool) -> tuple[list[RainColumn], bool]:
    """Return the rain columns to read, and whether they are ensemble members (otherwise they are gauges)."""
    columns = [RainColumn(position, table.get_label(position)) for position in table.roles["rain"]]
    hour_columns = [
        column for column in columns if column.has_pattern(r"\d ?([時时]|:00)|(?<![a-z])(h|hr|hour)[ _]?\d")
    ]
    if step_h == 24 and len(hour_columns) > 3:
        raise build_hour_columns_error()
    if is_user_selected:
        return columns, len(columns) > 1 and any(column.is_member for column in columns)
    members = [column for column in columns if column.is_member]
    best_rank = min(column.compute_rank(step_h) for column in (members if len(members) > 1 else columns))
    columns = [column for column in columns if column.compute_rank(step_h) == best_rank]
    if len(columns) == 1:
        return columns, False
    if any(column.is_member for column in columns):
        # Exclude the ensemble's statistics, such as its mean and percentiles.
        statistic = f"{_MEAN}|{_VARIANT}"
        return [column for column in columns if column.is_member or not column.has_pattern(statistic)], True
    return _select_gauge_columns(columns, table), False


def _convert_chinese_numeral(numeral: re.Match[str]) -> str:
    """Convert the matched Chinese numeral to digits: 二十四 becomes 24."""
    tens, has_ten, ones = (
        numeral[0].translate(str.maketrans("一二兩三四五六七八九", "1223456789")).rpartition("十")
    )
    return (tens.strip("十") or "1") + (ones or "0") if has_ten else ones


def _select_gauge_columns(columns: list[RainColumn], table: Table) -> list[RainColumn]:
    """Return the catchment mean if `columns` has exactly one; else all, which must be of one quantity."""
    means = [column for column in columns if column.has_pattern(_MEAN)]
    if len(means) == 1:
        return means
    qualifier_pattern = re.compile(f"{_VARIANT}|{_COMPONENT}|{_SUM}")
    qualifier_sets = {
        frozenset(match[0] for match in qualifier_pattern.finditer(normalize_text(column.label)))
        for column in columns
    }
    if len(qualifier_sets) > 1:
        question = Message("Several columns hold rain, and they are not gauges of the same quantity.")
        headers = [table.headers[column.position] for column in columns[:MAX_CHOICES]]
        raise AmbiguousInputError(question, "rain_column", {header: header for header in headers})
    return columns
