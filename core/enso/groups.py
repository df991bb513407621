"""Groups of storms, the unit of classification: an episode, a part of one, or any period."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Bools, get_year
from ..tracks.archive import Archive
from ..tracks.track import Track
from .episodes import EL_NINO, LA_NINA, NEUTRAL, ONI, Episode, load_episodes

FIRST_SATELLITE_SEASON = 1980
MIN_GROUP_STORMS = 10
PARTS_PER_EPISODE = 5
# The year in which each episode of the ENSO paper's Figure 2 began.
_PUBLISHED_EPISODE_YEARS = {
    EL_NINO: (1982, 1986, 1991, 1994, 1997, 2002, 2004),
    LA_NINA: (1984, 1988, 1995, 1998, 2007),
}


@dataclass(frozen=True, eq=False)
class StormGroup:
    """Storms that formed in one spell, in order of genesis. `part` counts from 1; None is the full spell."""

    episode: Episode
    tracks: tuple[Track, ...]
    part: int | None = None

    @property
    def label(self) -> str:
        """The identifier in URLs and files."""
        return self.episode.label if self.part is None else f"{self.episode.label}, part {self.part}"


def find_storms_formed_between(
    archive: Archive, first: np.datetime64, last: np.datetime64
) -> tuple[Track, ...]:
    """Return the storms that formed from `first` to the end of `last`, which is a day, a month or a year."""
    order = np.argsort(archive.start_times, kind="stable")
    starts = archive.start_times[order]
    unit, _ = np.datetime_data(last.dtype)
    end = last + np.array(1, f"timedelta64[{unit}]")
    return tuple(archive.tracks[i] for i in order[(starts >= first) & (starts < end)])


@lru_cache(maxsize=8)
def list_spell_groups(archive: Archive, enso_index: str = ONI) -> tuple[StormGroup, ...]:
    """List all spells, including neutral, with ten storms or more since 1980 (the satellite era)."""
    earliest = np.datetime64(f"{FIRST_SATELLITE_SEASON}-01")
    groups = (
        StormGroup(
            spell, find_storms_formed_between(archive, max(spell.first_month, earliest), spell.last_month)
        )
        for spell in load_episodes(enso_index)
    )
    return tuple(group for group in groups if len(group.tracks) >= MIN_GROUP_STORMS)


def list_episode_groups(archive: Archive, enso_index: str = ONI) -> list[StormGroup]:
    """List the El Niño and La Niña groups of `list_spell_groups`."""
    return [group for group in list_spell_groups(archive, enso_index) if group.episode.phase != NEUTRAL]


def list_published_groups(archive: Archive, enso_index: str = ONI) -> list[StormGroup]:
    """List the groups of the episodes in Figure 2 of Tseng, Pao and Faloutsos (2010)."""
    return [
        group
        for group in list_episode_groups(archive, enso_index)
        if get_year(group.episode.first_month) in _PUBLISHED_EPISODE_YEARS[group.episode.phase]
    ]


def split_into_parts(groups: Sequence[StormGroup]) -> list[StormGroup]:
    """Split each group into five consecutive parts of near-equal storm count, without splitting a storm."""
    return [
        StormGroup(group.episode, tuple(group.tracks[i] for i in track_indices), number)
        for group in groups
        for number, track_indices in enumerate(
            np.array_split(np.arange(len(group.tracks)), PARTS_PER_EPISODE), start=1
        )
    ]


def is_warm(groups: Sequence[StormGroup]) -> Bools:
    """Return whether each of `groups` is an El Niño episode."""
    return np.array([group.episode.phase == EL_NINO for group in groups])
