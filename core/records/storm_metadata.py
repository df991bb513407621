"""Bundled data on past storms: CWA's track classes and warnings, and Shihmen's inflow volumes."""

from functools import cache

import pandas as pd

from ..paths import ASSETS
from .site import Site

EVENTS_DIRECTORY = ASSETS / "events"
SPECIAL_CLASS = "special"  # CWA's tenth class, for tracks that fit none of the nine
_SHIHMEN_CATCHMENT = (24.645, 121.337, 763.4)  # the catchment's latitude, longitude and km²
# Aere 2004. Chang et al. (2020) give it as the highest of Shihmen's 97 typhoon floods of 1965-2019.
_SHIHMEN_MAX_PEAK_CMS = 8594


@cache
def load_cwa_classes() -> pd.Series:
    """Load CWA's track class, "1" to "9" or `SPECIAL_CLASS`, indexed by storm id. The list ends in 2016."""
    return pd.read_csv(EVENTS_DIRECTORY / "cwa-classes.csv", dtype=str, index_col="storm_id")["cwa_class"]


def get_cwa_warnings(storm_id: str) -> pd.DataFrame:
    """Return CWA's warnings for `storm_id`: `kind` ("sea" or "land"), and `start` and `end` in UTC.

    A storm that returned has several of one kind.
    """
    warnings = _load_warnings()
    return warnings[warnings["storm_id"] == storm_id].drop(columns="storm_id")


def get_bundled_volumes_m3(site: Site) -> dict[str, float]:
    """Return precomputed `compute_inflow_volume_m3` values by storm id. Empty unless `site` is Shihmen."""
    return _load_shihmen_volumes_m3() if _is_shihmen(site) else {}


def get_max_published_peak_cms(site: Site) -> float | None:
    """Return the highest published flood peak at `site`, or `None` unless it is Shihmen.

    No flood in the records is known to have exceeded it.
    """
    return _SHIHMEN_MAX_PEAK_CMS if _is_shihmen(site) else None


def _is_shihmen(site: Site) -> bool:
    return (site.lat, site.lon, site.area_km2) == _SHIHMEN_CATCHMENT


@cache
def _load_warnings() -> pd.DataFrame:
    return pd.read_csv(EVENTS_DIRECTORY / "cwa-warnings.csv", parse_dates=["start", "end"])


@cache
def _load_shihmen_volumes_m3() -> dict[str, float]:
    return dict(pd.read_csv(EVENTS_DIRECTORY / "shihmen-volumes.csv").itertuples(index=False))
