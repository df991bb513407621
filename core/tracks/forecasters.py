"""Classification of a forecast's source, by its name, as a warning agency or a model.

The codes are ATCF technique identifiers, mostly from the list of NCAR's Tropical Cyclone Guidance Project.
"""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

# The standard abbreviation of each agency that issues tropical cyclone warnings, and its other names.
AGENCY_PATTERNS = {
    "CWA": r"cw[ab]|rctp|taiwan|central weather \w+|(中[国國])?[台臺][湾灣]|(交通部)?(中央)?氣象[署局]",
    "CMA": r"cma|babj|nmc|china|中[国國]|中央[气氣]象[台臺]|北京",
    "JMA": r"jma|rjtd|japan|(rsmc ?)?tokyo|日本(氣象廳|气象厅)?",
    "JTWC": r"jtwc|pgtw|usa?|美[国國]|美[軍军]",
    "HKO": r"hko|vhhh|hong ?kong|(中[国國])?香港(天文台)?",
    "KMA": r"kma|rksl|(south )?korea|[韩韓][国國]",
    "PAGASA": r"pagasa|rpmm|philippines|菲律[宾賓]",
    "SMG": r"smg|maca[ou]|(中[国國])?澳[门門]",
    "NHC": r"nhc|ofcl",
}
# The warning centres of other basins, and forecasts that a file calls official or leaves unnamed.
_OTHER_OFFICIAL_PATTERN = r"cphc|imd|dems|bom|abrf|adrm|aprf|nffn|nzkl|fm[em]e|official|官方|"
# A code's first three characters identify its model, except for the models here.
_MODEL_PATTERNS = {
    "GFS": r"(avn|avx|gfs).?",
    "GEFS": r"gefs|(aem|amm).",
    "ECMWF": r"ecmwf|(ecm|eco|emx).?",
    "ECMWF-ENS": r"ecmwf-ens|(eem|emn).",
    "UKMET": r"ukmet|(ukm|ukx|egr).?",
    "MOGREPS": r"mogreps|uem.",
    "GEPS": r"geps|cem.",
    "NAVGEM": r"navgem|(nvg|ngp|ngx).?",
    "NAVGEM-ENS": r"navgem-ens|nem.",
    "GSM": r"(jgs|jjg|jga).",
    "HWRF": r"hwrf|hwf.",
    "HMON": r"hmon|hmn.",
    "HAFS-A": r"hfsa|hfa.",
    "HAFS-B": r"hfsb|hfb.",
    "COAMPS-TC": r"(ctc|cot).",
    "GFDL": r"gfd[li2t]|(ghm|gft).",
    "GFDN": r"gfdn|gfn.",
    "Weather Lab": r"weather lab|fnv.|gdm.",
}
# Shifted copies of earlier official forecasts, means of models, and intensity aids that copy another's track.
_DERIVED_PATTERN = (
    r"(ofc|jtw|rjt|rct)[i2]|j120|ofcp|con[eiuw]|tv(c.|\d\d)|tco[aen]|tccn|[ir]vcn|hcca|fss[ei]|gfex|gun[as]|cgun"
    r"|ship|dshp|lgem"
)
_CODE_PATTERN = r"[a-z0-9]{3,4}"


class ForecastClass(IntEnum):
    """The kinds of forecast, in order of preference."""

    OFFICIAL = 0
    MODEL = 1
    DERIVED = 2


class Forecaster(NamedTuple):
    """A forecast's source. `key` is equal for all aliases of one agency or model.

    `is_interpolated` marks an earlier run that was shifted to the issue time, such as AVNI or AVN2 of AVNO.
    """

    key: str
    forecast_class: ForecastClass
    is_interpolated: bool = False


@lru_cache(maxsize=1024)
def identify_forecaster(name: str) -> Forecaster:
    """Classify `name`, in any letter case. A name that is not a known warning agency's is a model's."""
    name = name.casefold()
    if agency := find_standard_name(name, AGENCY_PATTERNS):
        return Forecaster(agency, ForecastClass.OFFICIAL)
    if re.fullmatch(_OTHER_OFFICIAL_PATTERN, name):
        return Forecaster(name, ForecastClass.OFFICIAL)
    is_code = bool(re.fullmatch(_CODE_PATTERN, name))
    is_interpolated = is_code and name[3:] in ("i", "2")
    if re.fullmatch(_DERIVED_PATTERN, name):
        return Forecaster(name, ForecastClass.DERIVED, is_interpolated)
    key = find_standard_name(name, _MODEL_PATTERNS) or (name[:3] if is_code else name)
    return Forecaster(key, ForecastClass.MODEL, is_interpolated)


def is_official_name(name: str) -> bool:
    """Return whether `name` is empty or a warning agency's."""
    return identify_forecaster(name).forecast_class == ForecastClass.OFFICIAL


def find_standard_name(name: str, patterns: dict[str, str]) -> str:
    """Return the first key of `patterns` whose regular expression matches `name` in any case, or ""."""
    return next((key for key, pattern in patterns.items() if re.fullmatch(pattern, name, re.IGNORECASE)), "")
