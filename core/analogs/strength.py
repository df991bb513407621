"""The difference between two storms' intensity and size, as a distance to combine with the track distance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Floats, Ints
from ..language import WARNING, Message
from ..tracks.intensity import compute_size_km, fill_missing_pressure_hpa
from ..tracks.track import Track

# Assumed, not fitted: about one intensity class, or a size ratio of 1.5, equals 50 km of track distance.
KM_PER_HPA = 50 / 20
KM_PER_LOG_RADIUS = 50 / np.log(1.5)
_MISSING_DATA_MESSAGES = (
    Message(
        "Strength is not used in this search, because this storm or the archive has no pressure or wind.",
        "analog_strength_unknown",
        WARNING,
    ),
    Message(
        "Size is not used in this search, because this storm or the archive has no gale radius.",
        "analog_size_unknown",
        WARNING,
    ),
)


@dataclass(frozen=True, eq=False)
class StrengthIndex:
    """Cumulative sums over the concatenated fixes of all tracks, which give any segment's mean in O(1).

    `sums` and `counts` are (fixes + 1, 2), over the available pressures and sizes, scaled to km.
    """

    track_offsets: Ints
    sums: Floats
    counts: Ints

    @classmethod
    def from_tracks(cls, tracks: Sequence[Track]) -> Self:
        """Build the index of `tracks`."""
        values = np.concatenate([np.full((1, 2), np.nan), *map(_scale_strength_to_km, tracks)])
        track_offsets = np.cumsum([0, *map(len, tracks[:-1])])
        return cls(track_offsets, np.nancumsum(values, axis=0), np.isfinite(values).cumsum(axis=0))

    def compute_difference_km(self, query: Track, start: Ints, stop: Ints) -> Floats:
        """Return, per track, the distance in km between the means of `query` and of its segment `start:stop`.

        distance = hypot(KM_PER_HPA * pressure difference, KM_PER_LOG_RADIUS * difference in log size)

        A quantity that `query` lacks is ignored. A track that lacks one gets the median difference of the
        others.
        """
        start_rows, stop_rows = self.track_offsets + start, self.track_offsets + stop
        with np.errstate(invalid="ignore"):
            means = (self.sums[stop_rows] - self.sums[start_rows]) / (
                self.counts[stop_rows] - self.counts[start_rows]
            )
        sum_of_squares = np.zeros(len(start))
        for segment_means, query_values in zip(means.T, _scale_strength_to_km(query).T, strict=True):
            if np.isfinite(query_values).any() and np.isfinite(segment_means).any():
                difference_km = abs(segment_means - np.nanmean(query_values))
                sum_of_squares += (
                    np.where(np.isnan(difference_km), np.nanmedian(difference_km), difference_km) ** 2
                )
        return np.sqrt(sum_of_squares)

    def list_missing_data_warnings(self, query: Track) -> tuple[Message, ...]:
        """Return a warning for each quantity that `query` or the whole archive lacks."""
        is_available = np.isfinite(_scale_strength_to_km(query)).any(axis=0) & (self.counts[-1] > 0)
        return tuple(
            message
            for message, available in zip(_MISSING_DATA_MESSAGES, is_available, strict=True)
            if not available
        )


def _scale_strength_to_km(track: Track) -> Floats:
    return np.column_stack(
        [KM_PER_HPA * fill_missing_pressure_hpa(track), KM_PER_LOG_RADIUS * np.log(compute_size_km(track))]
    )
