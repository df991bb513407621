"""Normalisation of the storm names and agency names in track files."""

import re

from ....tracks.forecasters import AGENCY_PATTERNS, find_standard_name
from ...tables.files import replace_surrogates

# Question marks are what remains of a Chinese name that was saved in an encoding without its characters.
UNNAMED_PATTERN = re.compile(
    r"\(?(nameless|unnamed|not[_ ]named|no[-_ ]?name|未命名|null|-+|\?+)\)?", re.IGNORECASE
)
MAX_NAME_LENGTH = 100
CONTROL_CHARACTER_PATTERN = r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f-\x9f]+"
_FORECASTER_PATTERNS = AGENCY_PATTERNS | {"ECMWF": r"ecmwf|[欧歐]洲"}


def parse_storm_name(text: str) -> str:
    """Capitalise a storm's name (SOUDELOR to Soudelor). Return "" for a placeholder such as "nameless"."""
    text = _sanitize_name(text)
    return "" if UNNAMED_PATTERN.fullmatch(text) else text.capitalize()


def parse_agency_code(text: str) -> str:
    """Return an agency's standard abbreviation, such as CWA for 中国台湾. Other names are only sanitised."""
    text = _sanitize_name(text)
    return find_standard_name(text, _FORECASTER_PATTERNS) or text


def _sanitize_name(text: str) -> str:
    return replace_surrogates(re.sub(CONTROL_CHARACTER_PATTERN, " ", text[:MAX_NAME_LENGTH])).strip()
