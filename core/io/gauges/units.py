"""Parsing of units in headers: a scale factor, a base unit and a period, as in "10⁶ m³/day"."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from ..tables.headers import BRACKETS
from ..tables.numbers import Unit, normalize_label
from ..tables.table import Table

_HOURS_PER_TIME_UNIT = {
    r"s|secs?|seconds?|秒": 1 / 3600,
    r"mins?|minutes?|分鐘?": 1 / 60,
    r"h|hrs?|hours?|hourly|小?[時时]": 1,
    r"d|days?|[日天]": 24,
}
SPAN = rf"(?P<count>\d+(\.\d+)?)?[ _-]?(?P<word>{'|'.join(_HOURS_PER_TIME_UNIT)})(?![a-z])"

_CUBIC_FOOT_M3 = 0.3048**3
CUBIC_METRE = r"(m(\^|\*\*)?3|(cubic|cu\.?) ?m(et(re|er)s?)?|立方(公尺|米)?|公?[噸吨]|ton(ne)?s?)"
# Factors are in m³, m³/s and m. In each table, a pattern precedes those that match a part of it.
_VOLUME_BASES = {
    "Mm3": Unit(r"mm\^?3|mcm", 1e6),
    "hm3": Unit(r"hm\^?3", 1e6),
    "dam3": Unit(r"dam\^?3", 1e3),
    "cms-day": Unit(r"cmsd|cms[ ·*-]*(days?|[日天])", 86400),
    "m3": Unit(CUBIC_METRE, 1),
    "ft3": Unit(r"ft\^?3|(cubic|cu\.?) ?(ft|feet|foot)", _CUBIC_FOOT_M3),
    "acre-ft": Unit(r"ac(re)?[ .·-]*(ft|feet|foot)", 43560 * _CUBIC_FOOT_M3),
}
_RATE_BASES = {
    "m3/s": Unit(r"cms(?![ ·*-]*(day|[日天]))|cumecs?|(?<!每)秒立方(公尺|米)", 1),
    "m3/h": Unit("cmh", 1 / 3600),
    "m3/day": Unit("cmd", 1 / 86400),
    "cfs": Unit("cfs|cusecs?", _CUBIC_FOOT_M3),
}
LENGTH_UNITS = {
    "m": Unit(r"m(a?m?sl)?(?![\d^])|met(re|er)s?|公尺|(?<![毫厘])米", 1),
    "cm": Unit("cm|centimet(re|er)s?|公分|厘米", 0.01),
    "mm": Unit("mm|毫米|公釐", 0.001),
    "ft": Unit("ft|feet|foot", 0.3048),
}

_FACTOR_BY_WORD = {
    "hundreds?|百": 1e2,
    "thousands?|k|[千仟]": 1e3,
    "[萬万]": 1e4,
    "lakhs?": 1e5,
    "millions?|mio|mln": 1e6,
    "crores?": 1e7,
    "[億亿]": 1e8,
    "billions?": 1e9,
    "ten|十": 10,
    "tenths?": 0.1,
    "hundredths?": 0.01,
}
_POWER = r"(10(\^|\*\*)|1e)(?P<exponent>[-+]?\d\d?)"
# "104" is 10⁴ after its superscript was lost, and "'000" is thousands.
_NUMBER = r"10(?P<superscript>[2-9])|(?P<zeros>'?000s?)|(?P<digits>(1|0\.0*1)([, ]?0)*)s?"
_FACTOR = re.compile(
    rf"(?P<sign>((?<![a-z])x|[×*]) ?)?(?<![\d.,])(?<![a-wyz])({_POWER}|{_NUMBER})(?![\d.]|[a-z]\b(?<!x))"
    rf"|(?P<word>(?<![a-z])({'|'.join(_FACTOR_BY_WORD)})(?![a-z])|[十百千仟萬万億亿])"
)
_QUANTITY_WORDS = (
    r"(in|out|stream)?flow|discharge|release|storage|level|stage|elevation|qin|qout"
    r"|[進进入出放]?[流水]量|蓄水量|水位"
)
_QUALIFIERS = (
    r"\b(obs(erved)?|measured|forecast|predicted|calculated|estimated|mean|average|avg|total|net|hourly|daily"
    r"|inst(antaneous)?|effective|active|live|useful|water|reservoir|volume|units?|in|of|x|e\.?l|(a\.?)?(m\.?)?s\.?l"
    r"|above|sea)\b|單位|平均|[實觀]測|有效|標高|海拔|高程|水庫|蓄|[\s.:·*×-]"
)
_UNSUPPORTED_UNIT = (
    r"\b(a?f|[kt]af|acres?|[mgk]?ld?|lps|lit(re|er)s?|gal(lons?)?|gpm|mgd|tmc|bcm|mcf|pct|percent|mm|inch(es)?"
    r"|per|[a-z]+(m\^?3|cms|cfs))\b|%|公?升|每"
)


@dataclass(frozen=True)
class ScaledUnit:
    """A unit with its scale factor. `factor` converts values to m³/s if `is_rate`, else to m³ or m."""

    name: str
    factor: float
    is_rate: bool = False


class UnknownUnitError(ValueError):
    """A label has a unit or a factor that is unknown, or that does not suit its quantity."""


def parse_span_h(span: re.Match[str]) -> float:
    """Convert a match of `SPAN` to hours."""
    hours = next(
        hours for pattern, hours in _HOURS_PER_TIME_UNIT.items() if re.fullmatch(pattern, span["word"])
    )
    return float(span["count"] or 1) * hours


def parse_unit(label: str, role: str) -> ScaledUnit | None:
    """Return the unit in the header `label` of a column with `role`, or `None` if it names none.

    Raises `UnknownUnitError` rather than ignore a part of the unit. Unknown bracketed text is accepted only
    as a remark beside a known unit.
    """
    known_bases = _get_bases(role)
    spans: dict[float, str] = {}  # the name of each period, by its hours
    bases, scales, has_remark = set(), set(), False
    for text, is_bracketed in _split_label(label):
        base, span, text = _extract_base_and_span(text, known_bases)
        scale, text = _extract_scale(text, is_bracketed)
        text = re.sub(_QUALIFIERS, " ", text)
        is_unknown = is_bracketed and bool(text.strip(" |"))
        is_part_of_unit = base or span or scale != 1 or re.search(r"^\W*\d[\d\W]*$|/", text)
        if re.search(rf"{_UNSUPPORTED_UNIT}|\|.*/", text) or (is_unknown and is_part_of_unit):
            raise UnknownUnitError(label)
        has_remark |= is_unknown
        bases |= {base} - {None}
        scales |= {scale} - {1}
        spans |= {parse_span_h(span): f"/{span['count'] or ''}{span['word']}"} if span else {}

    is_flow = role in ("inflow", "release")
    if not (bases or spans or scales or has_remark):
        return None
    if not (bases or has_remark or is_flow):  # A factor alone scales the default unit, as in "蓄水量(萬)".
        bases = {"m" if role == "level" else "m3"}
    if len(bases) != 1 or len(spans) > 1 or len(scales) > 1 or 0 in spans:
        raise UnknownUnitError(label)
    base, scale = str(bases.pop()), math.prod(scales)
    rate_count = len(spans) + (base in _RATE_BASES)
    if rate_count > is_flow:
        raise UnknownUnitError(label)
    name = f"{_format_scale(scale)} {base}{''.join(spans.values())}".strip()
    seconds = math.prod(hours * 3600 for hours in spans)
    return ScaledUnit(name, scale * known_bases[base].factor / seconds, rate_count == 1)


def has_base_unit(text: str, role: str) -> bool:
    """Return whether `text` contains a base unit of the quantity `role`."""
    return _extract_base_and_span(normalize_label(text), _get_bases(role))[0] is not None


def has_scale_factor(label: str, base_pattern: str) -> bool:
    """Return whether `label` has a scale factor apart from its unit, which `base_pattern` matches."""
    for text, is_bracketed in _split_label(label):
        text = re.sub(rf"(?<![a-z\d.])({base_pattern})(?![a-z])", "|", re.sub(rf"(?=\d){SPAN}", " ", text))
        text = re.sub(r"(?<=\|).{0,2}[a-z]+(\^|\*\*)?-1", "", text)  # as in "mm h-1"
        if _extract_scale(text, is_bracketed and "|" in text)[0] != 1:
            return True
        if is_bracketed and re.search(rf"\d ?(\||({base_pattern})(?![a-z]))", text):
            return True
    return False


def find_table_unit_text(table: Table) -> list[str]:
    """Return the distinct cells of a unit column, or else the unit in a title such as "Units: inches"."""
    if "unit" in table.roles:
        return [name for name in table.get_column("unit").unique() if name]
    match = re.search(r"(?i)(?:units?|[單单]位)\W+(.{1,30})|\b(inch(?:es)?|mm/h)\b", table.title)
    # The unit ends where the title's next field, such as "Station: A", starts.
    return [re.sub(r"[\s,;]+\w+[:：].*", "", match[1] or match[2])] if match else []


def _get_bases(role: str) -> dict[str, Unit]:
    return LENGTH_UNITS if role == "level" else _RATE_BASES | _VOLUME_BASES


def _split_label(label: str) -> list[tuple[str, bool]]:
    """Split `label` into its name and each item in brackets. Return each with whether it is bracketed."""
    text = normalize_label(re.sub(r"(?<=10)(?=[⁻⁰¹²³⁴-⁹])", "^", label)).replace("_", " ")
    text = re.sub(_QUANTITY_WORDS, " ", text)
    text = re.sub(r"\bm(?= m\^?3)", "million", text)
    text = re.sub(r"\bk(?=cfs|cms|cumec|cusec)", "k ", text)
    items = [item for bracket in re.findall(BRACKETS, text) for item in re.split(r";|,(?!\d)", bracket[1:-1])]
    return [(re.sub(BRACKETS, " ", text), False), *((item, True) for item in items)]


def _extract_base_and_span(
    text: str, bases: Mapping[str, Unit]
) -> tuple[str | None, re.Match[str] | None, str]:
    """Return the key in `bases` and the period that `text` names, and `text` with "|" in their place."""
    text = re.sub(r"(?<=m3)(?=[a-z])", " ", text)
    base = None
    for name, unit in bases.items():
        text, count = re.subn(rf"(?<![a-z])({unit.pattern})(?![a-z])", "|", text, count=1)
        if count:
            base = name
            break
    span = re.search(rf"(/ ?每?|\bper |每) ?{SPAN}", text) or re.search(
        rf"(?<=\|)[ .·*]*(?!\d|hourly){SPAN}((\^|\*\*)?-1)?", text
    )
    return base, span, text.replace(span[0], " ", 1) if span else text


def _extract_scale(text: str, is_bracketed: bool) -> tuple[float, str]:
    """Return the product of the factors in `text`, and `text` without them.

    Outside brackets, a plain number or a Chinese numeral may belong to a name, such as "gauge 100" or "萬大".
    There it counts only directly before the unit, or for a numeral at the end.
    """
    scale = 1.0

    def consume_factor(match: re.Match[str]) -> str:
        nonlocal scale
        is_explicit = match["sign"] or match["exponent"] or (match["word"] or "×").isascii()
        unit_pattern = (
            r"[十百千仟萬万億亿]* *(\||$)" if match["word"] else r"[ x×*]*(\||[萬万億亿]|[mb]illion)"
        )
        if not (is_bracketed or is_explicit or re.match(unit_pattern, text[match.end() :])):
            return match[0]
        scale *= _parse_factor(match)
        return " "

    remainder = _FACTOR.sub(consume_factor, text)
    return scale, remainder


def _parse_factor(match: re.Match[str]) -> float:
    if match["word"]:
        return next(factor for word, factor in _FACTOR_BY_WORD.items() if re.fullmatch(word, match["word"]))
    if exponent := match["exponent"] or match["superscript"]:
        return 10.0 ** int(exponent)
    return 1e3 if match["zeros"] else float(re.sub("[, ]", "", match["digits"]))


def _format_scale(scale: float) -> str:
    """Format `scale` as the unit options do: "1e4" for 10,000, and "" for 1."""
    return "" if scale == 1 else f"1e{math.log10(scale):.0f}"
