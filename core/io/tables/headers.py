"""Assignment of roles to columns by matching their headers."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...errors import InputError
from ...language import Message
from .report import quote_list, quote_text

MAX_HEADER_LENGTH = 200  # Longer text is truncated before it is matched.
BRACKETS = r"[(\[【].*?[)\]】]"
_ZONE = r"(utc|gmt|z|lst|local|cst|tst|jst|tw|taiwan|taipei)?\d{0,4}"
TIME_HEADER_PATTERNS = {
    "time": (
        rf"(iso|valid|fix|obs|observation|observed|record|data|info|local|utc|taiwan)?"
        rf"(date(and)?)?time(stamp)?{_ZONE}",
        r"(日期|[颱台][風风]|觀測|观测|定位|資料|资料|[台臺]灣|北京|當地|預報|预报|水情)?(時間|时间)|時刻|时刻|日時|时次",
        r"dtg|valid|utc|dt|ymdh|yyyymmddt?hh(mm)?(ss)?|synoptictime|datehour",
    ),
    "date": (rf"(obs|observation|record|data|info)?date{_ZONE}|(觀測|观测|資料|民國)?日期|年月日|yyyymmdd",),
    "year": (r"year|yyyy|yr|yy|(民國|西元)?年[份度]?(year)?",),
    "month": (r"month|mon?|mm|月份?(month)?",),
    "day": (r"day|dd|dy|日(day)?",),
    "hour": (rf"(hour|hr|hh|hhmm){_ZONE}|小?[時时]",),
    "minute": (r"minute|min|分鐘?",),
    "zone": (r"timezone|tz|utcoffset|[時时][區区]",),
}
ISSUE_TIME = (
    r"((init(ial(i[sz]ation)?)?|issued?|base|run|reference|cycle)(date)?time|issued(at)?|init)(utc|z)?"
    r"|(發[布佈]|发布|起[報报]|初始)[時时][間间]"
)
LEAD_TIME = r"tau|lead(time)?(h|hours?)|forecast(hours?|period)|fhr|fhour|預報時[效距]|预报时效"


@dataclass(frozen=True)
class Vocabulary:
    """Rules that map headers to column roles.

    `patterns` has each role's regular expressions for a normalised header, in order of priority. `overrides`
    has the headers that the user gave for a role, which replace its patterns; an empty list disables the
    role. If `reads_all_columns`, the columns without a role are parsed too, into `Table.other_cells`.
    """

    patterns: Mapping[str, Sequence[str]]
    overrides: Mapping[str, Sequence[str]] = field(default_factory=dict)
    reads_all_columns: bool = False

    def match_roles(self, headers: Sequence[str]) -> dict[str, list[int]]:
        """Return the positions in `headers` of each role's columns. Patterns skip assigned columns."""
        names = [normalize_header(header[:MAX_HEADER_LENGTH]) for header in headers]
        stems = [_normalize_header_stem(header[:MAX_HEADER_LENGTH]) for header in headers]
        positions_by_role: dict[str, list[int]] = {}
        for role, overrides in self.overrides.items():
            for override in overrides:
                if (position := _find_header(override, headers, names, stems)) is not None:
                    positions_by_role.setdefault(role, []).append(position)
        for role, patterns in self.patterns.items():
            if role in self.overrides:
                continue
            assigned = {position for positions in positions_by_role.values() for position in positions}
            unassigned = [
                position for position, name in enumerate(names) if name and position not in assigned
            ]
            for pattern in map(re.compile, patterns):
                if matches := [
                    position
                    for position in unassigned
                    if pattern.fullmatch(stems[position]) or pattern.fullmatch(names[position])
                ]:
                    positions_by_role[role] = matches
                    break
        return positions_by_role

    def validate_overrides(self, headers: Sequence[str]) -> None:
        """Raise `InputError` if a name in `overrides` matches none of `headers`."""
        for role, names in self.overrides.items():
            for name in names:
                if not Vocabulary({}, {role: [name]}).match_roles(headers):
                    raise InputError(
                        "No column is called {name}. {headers}",
                        name=quote_text(name),
                        headers=describe_headers(headers),
                    )


def normalize_header(text: str) -> str:
    """Remove case, character width, spaces and punctuation, so that `Wind (m/s)` equals `wind_ms`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def describe_headers(headers: Sequence[str]) -> Message:
    """Return a message that lists the first 15 distinct `headers`."""
    return Message("The header has: {names}.", names=quote_list(headers, 15))


def _normalize_header_stem(header: str) -> str:
    """Normalise `header` without its bracketed text, which is usually a unit."""
    return normalize_header(re.sub(BRACKETS, "", unicodedata.normalize("NFKC", header)))


def _find_header(query: str, headers: Sequence[str], names: list[str], stems: list[str]) -> int | None:
    """Return the position of `query` in `headers`, else in their normalised `names`, else in `stems`."""
    if query in headers:
        return headers.index(query)
    normalized_query = normalize_header(query)
    for candidates in (names, stems):
        if normalized_query and normalized_query in candidates:
            return candidates.index(normalized_query)
    return None
