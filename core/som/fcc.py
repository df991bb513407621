"""A seven-parameter flood hydrograph, and its flow characteristic curve (FCC).

Hours are relative to the storm's closest approach.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..arrays import Floats, Ints
from ..records.passages import OFFSETS_H, SCORING_MASK

# A flood's duration runs: 1, from the storm's entry into the zone to its exit; 2, from the start of the rise
# to that exit; 3, from the start of the rise to the end of the rain.
SCHEMES = (1, 2, 3)
MIN_DURATION_H = 6
DURATION_FRACTIONS = np.linspace(0, 1, 101)
_SUPPORT_H = (-73, 120)
RISE_START_FRACTION, RAIN_END_FRACTION = 0.1, 0.97
PEAK_TOLERANCE_H = 1  # the records are hourly
_SECONDS_PER_HOUR = 3600
_SUPPORT_MARGIN = 1e-9  # Keeps the logarithms finite at the ends of the support.
# The fit's parameters: the base flow, then each component's height, mode (h) and log concentration. Flows are
# fractions of the peak.
_LOWER_BOUNDS = (1e-3, 0, -60, 1, 0, -60, 1)
_UPPER_BOUNDS = (1, 2, 70, 9, 2, 70, 9)
_SECOND_MODE_OFFSETS_H = (6, -14)  # From the peak: one start of the fit for each.


@dataclass(frozen=True)
class FloodCurve:
    """Base flow plus two beta densities. Each of `bumps` is (height in m³/s, mode in h, concentration)."""

    base_cms: float
    bumps: tuple[tuple[float, float, float], ...]

    def compute_inflow_cms(self, hours: Floats | Ints) -> Floats:
        """Return the inflow in m³/s at `hours` (1-D).

        Q = base + Σ height ((x / m)^m ((1 - x) / (1 - m))^(1 - m))^concentration, where x and m are the hour
        and the mode, scaled from -73..120 h to 0..1. Hours outside that range are clipped to it.
        """
        first, last = _SUPPORT_H
        x = np.clip((hours - first) / (last - first), _SUPPORT_MARGIN, 1 - _SUPPORT_MARGIN)
        inflow = np.full(len(hours), self.base_cms, dtype=float)
        for height, mode_h, concentration in self.bumps:
            mode = (mode_h - first) / (last - first)
            log_shape = mode * np.log(x / mode) + (1 - mode) * np.log((1 - x) / (1 - mode))
            inflow += height * np.exp(concentration * log_shape)
        return inflow


@dataclass(frozen=True)
class FloodTiming:
    """The four times that bound the duration schemes: zone entry and exit, start of rise, and end of rain."""

    entry_h: float
    exit_h: float
    rise_h: float
    rain_end_h: float

    def get_span_h(self, scheme: int) -> tuple[float, float]:
        """Return the start and end hour under `scheme` (1 to 3), at least `MIN_DURATION_H` apart."""
        start = self.entry_h if scheme == 1 else self.rise_h
        return start, max(self.rain_end_h if scheme == 3 else self.exit_h, start + MIN_DURATION_H)


@dataclass(frozen=True, eq=False)
class Fcc:
    """An FCC with its duration TD. `cumulative` is the volume fraction at each of `DURATION_FRACTIONS`."""

    cumulative: Floats
    td_h: float
    volume_m3: float


@dataclass(frozen=True)
class PeakTiming:
    """The position of a flood's peak relative to a duration. The paper's TP is defined only "within" it.

    `position` is "unknown" when the flow is highest at the last hour of the search window.
    """

    position: Literal["within", "before", "after", "unknown"]
    hours: float  # from the duration's start if within or before it, and else from its end

    @property
    def tp_h(self) -> float | None:
        """The time to peak TP, or None if the peak is not within the duration."""
        return self.hours if self.position == "within" else None


def compute_peak_timing(curve: FloodCurve, timing: FloodTiming, scheme: int) -> PeakTiming:
    """Locate the peak of `curve` relative to the duration of `scheme`, to within `PEAK_TOLERANCE_H`."""
    start, end = timing.get_span_h(scheme)
    peak_h = float(OFFSETS_H[_find_peak_index(curve.compute_inflow_cms(OFFSETS_H))])
    if peak_h < start - PEAK_TOLERANCE_H:
        return PeakTiming("before", start - peak_h)
    if peak_h > end + PEAK_TOLERANCE_H:
        return PeakTiming("after", peak_h - end)
    if peak_h == OFFSETS_H[SCORING_MASK][-1]:
        return PeakTiming("unknown", np.nan)
    return PeakTiming("within", float(np.clip(peak_h, start, end) - start))


def compute_fcc(curve: FloodCurve, timing: FloodTiming, scheme: int) -> Fcc:
    """Return the FCC of Chang et al. (2020): cumulative volume fraction against duration fraction.

    `curve` is integrated over the duration of `scheme` by the trapezoid rule.
    """
    start, end = timing.get_span_h(scheme)
    hours = start + (end - start) * DURATION_FRACTIONS
    inflow_cms = curve.compute_inflow_cms(hours)
    step_volume_m3 = (inflow_cms[1:] + inflow_cms[:-1]) / 2 * np.diff(hours) * _SECONDS_PER_HOUR
    volume_m3 = np.concatenate([[0], np.cumsum(step_volume_m3)])
    return Fcc(volume_m3 / volume_m3[-1], end - start, float(volume_m3[-1]))


def find_rise_start_h(inflow_cms: Floats) -> float:
    """Return the last hour before the peak with at most 10% of the rise. `inflow_cms` is on `OFFSETS_H`."""
    rising = inflow_cms[: _find_peak_index(inflow_cms) + 1]
    is_low = rising <= rising.min() + RISE_START_FRACTION * (rising[-1] - rising.min())
    return float(OFFSETS_H[np.flatnonzero(is_low)[-1]])


def find_rain_end_h(rain_mm: Floats) -> float:
    """Return the hour by which 97% of the rain within ±48 h had fallen. `rain_mm` is on `OFFSETS_H`."""
    cumulative_mm = np.cumsum(np.where(SCORING_MASK, rain_mm, 0))
    return float(OFFSETS_H[np.searchsorted(cumulative_mm, RAIN_END_FRACTION * cumulative_mm[-1])])


def fit_flood_curve(inflow_cms: Floats, weights: Floats) -> FloodCurve:
    """Fit a `FloodCurve` to `inflow_cms` by minimising Σ (`weights` × error)², from two starts.

    Both arrays are on `OFFSETS_H`: hourly, from -72 to 72 h.
    """
    from scipy.optimize import least_squares

    peak_index = _find_peak_index(inflow_cms)
    peak_cms, peak_h = inflow_cms[peak_index], OFFSETS_H[peak_index]

    def build_curve(parameters: Floats) -> FloodCurve:
        components = (
            (peak_cms * height, mode_h, np.exp(log_concentration))
            for height, mode_h, log_concentration in parameters[1:].reshape(2, 3)
        )
        return FloodCurve(peak_cms * parameters[0], tuple(components))

    def compute_residuals(parameters: Floats) -> Floats:
        error_cms = build_curve(parameters).compute_inflow_cms(OFFSETS_H) - inflow_cms
        return np.asarray(weights * error_cms / peak_cms)

    # A narrow component at the peak and a broad one beside it, strictly inside the bounds.
    starts = [
        [0.05, 0.6, peak_h, 6, 0.3, np.clip(peak_h + offset_h, -59, 69), 4]
        for offset_h in _SECOND_MODE_OFFSETS_H
    ]
    fits = [
        least_squares(
            compute_residuals, start, bounds=(_LOWER_BOUNDS, _UPPER_BOUNDS), x_scale="jac", ftol=1e-4
        )
        for start in starts
    ]
    return build_curve(min(fits, key=lambda fit: fit.cost).x)


def _find_peak_index(inflow_cms: Floats) -> int:
    return int(np.where(SCORING_MASK, inflow_cms, 0).argmax())
