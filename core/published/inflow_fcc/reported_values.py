"""Values reported in the inflow paper's text. Its supplement and its figures were not available.

Chang, Chang, Yang, Tsai, Chang and Herricks (2020), Nature Communications, doi:10.1038/s41467-020-15734-7.
"""

from dataclasses import dataclass

INFLOW_PAPER_URL = "https://doi.org/10.1038/s41467-020-15734-7"
MIN_FLOOD_PEAK_CMS = 600
LARGE_PEAK_CMS = 5000
DRAWDOWN_LEVELS_M = (245, 240)
TRACK_ERROR_KM = 80  # of the official forecast of Lekima

# One number, or the ends of a range.
REPORTED_VALUES: dict[str, tuple[float, ...]] = {
    "floods": (97,),
    "hourly_floods": (97,),
    "seasons": (1965, 2019),
    "training_tracks": (87,),
    "test_floods": (10,),
    "grid_squares": (277,),
    "qp_cms": (662, 8594),
    "tp_h": (7, 55),
    "zone_h": (56,),
    "effect_h": (28,),
    "large_cells": (4,),
    "td_1_h": (48, 167),  # in its cell 5, which holds the longest duration
    "td_2_h": (35, 120),
    "td_3_h": (23, 66),
    "capacity_million_m3": (197,),
    "drawdown_1000_h": (11,),
    "drawdown_300_h": (37,),
}


@dataclass(frozen=True)
class ReportedStorm:
    """A test storm named in the paper. A field is None where the text does not report it."""

    label: str
    cell: int | None = None
    floods_in_cell: int | None = None
    best_match: str | None = None


REPORTED_STORMS = {
    "fitow": ReportedStorm("Fitow 2013", 15, 4, "Cora"),
    "soulik": ReportedStorm("Soulik 2013", 13, 7, "Herb"),
    "dujuan": ReportedStorm("Dujuan 2015", 3, 5, "Talim"),
    "lekima": ReportedStorm("Lekima 2019", 16),
    "aere": ReportedStorm("Aere 2004"),  # which the paper dates 2014
}
