"""An archive of past storms, and lookup by name, number or id."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import DAY, Bools, Ints, Times, get_years
from ..errors import InputError
from .track import Track

EXCLUSION_MARGIN = 5 * DAY
_MAX_SUGGESTIONS, _MIN_SUGGESTION_SIMILARITY = 4, 0.7
_YEAR_PATTERN = re.compile(r"(?<!\d)(\d{4})(?!\d)年?")
_STORM_TYPE_PATTERN = re.compile(
    r"\b((super |severe )?(typhoon|tropical (storm|depression|cyclone))|hurricane)\b"
    r"|([輕中]度|強烈|超?[強强]|[輕中])?[颱台][風风]",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False, repr=False)
class Archive:
    """A set of past storms. `key` is the value of `--archive`, and `credit` names the source.

    It is hashed by identity, so that data derived from it can be cached.
    """

    key: str
    credit: str
    tracks: tuple[Track, ...]

    def __repr__(self) -> str:
        return f"<Archive {self.credit}: {len(self):,} storms>"

    def __len__(self) -> int:
        return len(self.tracks)

    @cached_property
    def start_times(self) -> Times:
        """The time of each track's first fix."""
        return np.array([track.time[0] for track in self.tracks])

    @cached_property
    def end_times(self) -> Times:
        """The time of each track's last fix."""
        return np.array([track.time[-1] for track in self.tracks])

    @cached_property
    def seasons(self) -> Ints:
        """The year of each track's first fix."""
        return get_years(self.start_times)

    @cached_property
    def by_id(self) -> dict[str, Track]:
        """The tracks by `storm_id`."""
        return {track.storm_id: track for track in self.tracks}

    @cached_property
    def by_caption(self) -> dict[str, Track]:
        """The tracks by `caption`, latest first. Duplicate captions have the storm id appended."""
        counts = Counter(track.caption for track in self.tracks)
        return {
            f"{track.caption} ({track.storm_id})" if counts[track.caption] > 1 else track.caption: track
            for track in reversed(self.tracks)
        }

    def mask_concurrent_storms(self, track: Track) -> Bools:
        """Return a mask of the storms that were active within five days of `track`."""
        return mask_concurrent_spans(self.start_times, self.end_times, track)

    def find(self, query: str) -> Track:
        """Return the storm whose id, number, caption or name (English or Chinese, optional year) is `query`.

        Raise `InputError` if several storms match, or none does.
        """
        query = query.strip()
        if query in self.by_id:
            return self.by_id[query]
        normalized_query = normalize_storm_name(query)
        matches = [track for track in self.tracks if _has_identifier(track, normalized_query)]
        names, year = _parse_names_and_year(query)
        name_matches = [track for track in self.tracks if names and _has_name(track, names)]
        matches = _drop_secondary_centres(
            matches or [track for track in name_matches if year in (None, track.season)]
        )
        if len(matches) == 1:
            return matches[0]
        if query in self.by_caption:
            return self.by_caption[query]
        if matches:
            raise InputError(
                "'{query}' matches {count} storms: {storms}. Give the year or the id.",
                query=query,
                count=len(matches),
                storms=format_storm_list(matches),
            )
        raise self._build_not_found_error(query, name_matches)

    def _build_not_found_error(self, query: str, name_matches: list[Track]) -> InputError:
        """Build an error that suggests `name_matches` (other years), or else labels similar to `query`."""
        suggestions = [track.label for track in name_matches]
        if not suggestions:
            labels = [track.label for track in self.tracks if track.name]
            suggestions = difflib.get_close_matches(query.title(), labels, cutoff=_MIN_SUGGESTION_SIMILARITY)
        if suggestions:
            return InputError(
                "No storm '{query}' in {archive}. Did you mean {storms}?",
                query=query,
                archive=self.credit,
                storms=", ".join(suggestions[-_MAX_SUGGESTIONS:]),
            )
        return InputError(
            "No storm '{query}' in {archive}. Give a name and year, or an id.",
            query=query,
            archive=self.credit,
        )


def mask_concurrent_spans(starts: Times, ends: Times, track: Track) -> Bools:
    """Return a mask of the spans `starts` to `ends` that come within five days of `track`.

    These storms must never be used to predict it.
    """
    return np.asarray(
        (starts <= track.time[-1] + EXCLUSION_MARGIN) & (ends >= track.time[0] - EXCLUSION_MARGIN)
    )


def format_storm_list(tracks: Sequence[Track], max_count: int = 8) -> str:
    """Format the labels and ids of the first `max_count` of `tracks`, for a message that offers a choice."""
    names = [
        f"{track.label} (id {track.storm_id})" if track.name else track.label for track in tracks[:max_count]
    ]
    return ", ".join(names + ["…"] * (len(tracks) > max_count))


def normalize_storm_name(text: str) -> str:
    """Remove case, spaces and punctuation from `text`, since agencies differ in them (Chan-hom, CHANHOM)."""
    return re.sub(r"[\W_]+", "", text).casefold()


def _parse_names_and_year(query: str) -> tuple[list[str], int | None]:
    """Extract the English and Chinese names and the year from `query`, ignoring words such as "typhoon"."""
    text = unicodedata.normalize("NFKC", query).partition(" · ")[0]
    year = _YEAR_PATTERN.search(text)
    text = _STORM_TYPE_PATTERN.sub(" ", _YEAR_PATTERN.sub(" ", text, count=1))
    names = [normalize_storm_name(text), *map(normalize_storm_name, re.split(r"([^\x00-\x7f]+)", text))]
    return [name for name in dict.fromkeys(names) if name], int(year[1]) if year else None


def _has_identifier(track: Track, normalized_query: str) -> bool:
    """Return whether `normalized_query` is the id, number or English name of `track`."""
    identifiers = map(normalize_storm_name, (track.storm_id, track.number, track.name))
    return bool(normalized_query) and normalized_query in identifiers


def _has_name(track: Track, names: list[str]) -> bool:
    """Return whether `track` matches `names`: the complete query, then its parts if it mixes two scripts."""
    track_names = normalize_storm_name(track.name), normalize_storm_name(track.name_zh)
    return names[0] in track_names or (len(names) > 1 and all(name in track_names for name in names[1:]))


def _drop_secondary_centres(tracks: list[Track]) -> list[Track]:
    """Drop the secondary centres that CMA lists under a storm's name, with ids such as CMA1967-51-1."""
    ids = {track.storm_id for track in tracks}
    return [track for track in tracks if track.storm_id.rpartition("-")[0] not in ids]
