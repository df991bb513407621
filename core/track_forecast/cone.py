"""The uncertainty of a track forecast: typical radii, sampled errors, and the cone's outline."""

import numpy as np

from ..arrays import Floats
from ..geo import apply_offset_km, unwrap_lon
from ..tracks.track import Track

COVERAGE = 0.7
# `python -m assets.recipes.cone_constants` prints the radii and the rate below.
# The decorrelation of errors between leads. The power is fixed, and the rate is fitted to the default model's
# errors of 2012-2019.
DECORRELATION_RATE, LEAD_POWER = 2.5, 0.2
# The 70th percentile of five agencies' errors in 2004-2010, and of their consensus's.
AGENCY_LEAD_H = (0, 24, 48, 72)
AGENCY_RADIUS_KM = (24, 138, 257, 389)
CONSENSUS_RADIUS_KM = (22, 116, 234, 373)
# A circular normal error of unit deviation stays within this radius 70% of the time.
_RADIUS70_SIGMAS = np.sqrt(-2 * np.log(1 - COVERAGE))
_DIAGONAL_JITTER = 1e-9  # Keeps the correlation matrix positive definite.
_CIRCLE_POINT_COUNT = 49
# The buffer gives a degenerate hull an area; the tolerance is that of the outline's simplification.
_OUTLINE_BUFFER_DEG, _OUTLINE_TOLERANCE_DEG = 0.001, 0.005


def estimate_official_radius70_km(lead_h: Floats, consensus: bool = False) -> Floats:
    """Return the typical 70% error radius of an agency's forecast, or of the `consensus`, at `lead_h`.

    It interpolates the errors of 2004-2010, and beyond 72 h extrapolates their growth from 48 to 72 h.
    """
    radii_km = CONSENSUS_RADIUS_KM if consensus else AGENCY_RADIUS_KM
    growth_km_per_h = (radii_km[-1] - radii_km[-2]) / (AGENCY_LEAD_H[-1] - AGENCY_LEAD_H[-2])
    beyond_h = np.maximum(np.subtract(lead_h, AGENCY_LEAD_H[-1]), 0)
    return np.asarray(np.interp(lead_h, AGENCY_LEAD_H, radii_km) + growth_km_per_h * beyond_h)


def compute_error_correlation(lead_h: Floats, rate: float = DECORRELATION_RATE) -> Floats:
    """Return the (leads, leads) correlation of position errors, as a Matérn 3/2 kernel.

    ρ = (1 + d) exp(-d), where d = `rate` |t1^0.2 - t2^0.2| and t is `lead_h`.
    """
    scaled_lead = rate * np.maximum(lead_h, 0) ** LEAD_POWER
    separation = np.abs(scaled_lead[:, None] - scaled_lead)
    return np.asarray((1 + separation) * np.exp(-separation))


def sample_offsets_km(
    lead_h: Floats, radius70_km: Floats, member_count: int, seed: int
) -> tuple[Floats, Floats]:
    """Sample east and north errors, each (members, leads), with 70% within `radius70_km` at every lead.

    The errors are circular normal, and correlated between leads by `compute_error_correlation`. Each axis has
    σ = `radius70_km` / sqrt(-2 ln 0.3). `lead_h` and `radius70_km` are (leads,).
    """
    correlation = compute_error_correlation(lead_h) + _DIAGONAL_JITTER * np.eye(len(lead_h))
    cholesky_factor = np.linalg.cholesky(correlation)
    unit_offsets = (
        np.random.default_rng(seed).standard_normal((2, member_count, len(lead_h))) @ cholesky_factor.T
    )
    east, north = unit_offsets * radius70_km / _RADIUS70_SIGMAS
    return east, north


def compute_circles(path: Track, radius_km: Floats | None = None) -> Floats:
    """Return a circle around each fix, as (fixes, points, 2) of (lon, lat), continuous across 360°.

    `radius_km` defaults to the 70% radii of `path`.
    """
    radius_km = path.radius70_km if radius_km is None else radius_km
    angle = np.linspace(0, 2 * np.pi, _CIRCLE_POINT_COUNT)
    lat, lon, radius = (column[:, None] for column in (path.lat, unwrap_lon(path.lon), radius_km))
    # Each circle is built around 180°, where it cannot wrap, and then translated to its fix.
    circle_lat, circle_lon = apply_offset_km(lat, 180, radius * np.cos(angle), radius * np.sin(angle))
    return np.stack([lon + circle_lon - 180, circle_lat], axis=-1)


def compute_cone_outline(path: Track) -> Floats:
    """Return the outline of the area swept by the 70% circles of `path`, a `TrackForecast.path`.

    It is a closed anticlockwise ring, (points, 2) of (lon, lat) in degrees. Longitudes continue past 180.
    """
    import shapely  # Slow to import, and the inflow needs only the samples.

    rings = compute_circles(path)
    hulls = shapely.convex_hull(shapely.multipoints(np.concatenate([rings[:-1], rings[1:]], axis=1)))
    swept = shapely.union_all(shapely.buffer(hulls, _OUTLINE_BUFFER_DEG, quad_segs=1))
    return np.array(shapely.orient_polygons(swept.simplify(_OUTLINE_TOLERANCE_DEG)).exterior.coords)
