"""The parameters of the default inflow model, with their units and sources.

Each constant is one row of a table. The unit "ln" is a natural logarithm, "logit" is log-odds, and "-" is a
count or a dimensionless number. SD is the standard deviation. The source is one of:

    fitted   Fitted to Shihmen's records by `python -m assets.recipes.inflow_constants`, and rounded.
    tuned    Selected by cross-validation on Shihmen's records. No recipe repeats that search.
    assumed  Set by judgement, with no recorded fit or reference. This includes the physical limits. The model
             was developed on Shihmen's records, so its scores there are not independent of these values.
    defined  A reference value or a convention.
    numeric  A sample size, grid or tolerance, which trades precision against run time.

No value is taken from a publication. Every reservoir uses the same constants, and a model file does not store
them: after changing one that the calibration uses, fit every reservoir again.

These fields of `model.Fit` are fitted for each reservoir by `fit reservoir`, and stored in its model file:

    FIELD                 UNIT   FITTED TO                                   FUNCTION IN `calibration`
    rain_weights          ln     Hourly and daily rain of all storms         rain_fit.fit_weights
    timing_weights        ln     The same, given each storm's total          rain_fit.fit_weights
    total_error           ln     Ratios of measured to mapped rain totals    fits.fit_total_error
    max_rain_total_mm     mm     The highest measured rain total             fits.Calibration.fit
    base_cms              m³/s   The median flow before storms               fits.fit_base_flow
    base_log_sd           ln     The 10-90% range of that flow               fits.fit_base_flow
    storage               below  Inflow, given mapped rain and its total     runoff_fit.fit_storage_function
    gauged_storage        below  Hourly floods, given measured rain          runoff_fit.fit_storage_function
    wetness_per_log_flow  logit  Inflow, given the flow before the storm     runoff_fit.fit_wetness_slope
    spread                -      80% band coverage of the hourly floods      fits.fit_spread
    gauge_correction      below  Rolling hindcasts of storms, 1-24 h ahead   updating_fit.fit_gauge_updating
    updating              below  The same                                    updating_fit.fit_gauge_updating

The model shares other constants with other packages: storm size in `tracks.intensity`, the maximum distance
of rain in `tracks.approach`, the 96 h event in `records.passages`, and the track error cone in
`track_forecast.cone`. Input limits, warning thresholds and guards against division by zero are defined in the
modules that use them.
"""

from typing import NamedTuple


class NormalPrior(NamedTuple):
    """A fitted parameter's bounds and prior. `initial` is both the start value and the prior's centre."""

    initial: float
    scale: float
    lower: float
    upper: float


class LogNormalPrior(NamedTuple):
    """A fitted parameter's start value, which is the centre of a prior on its logarithm, and upper bound."""

    initial: float
    upper: float


# fmt: off
# NAME                          VALUE     UNIT   SOURCE   MEANING

# Storm state: rain/storm_state.py
DEPTH_DATUM_HPA               = 1012    # hPa    defined  Depth is this minus the central pressure
MIN_DEPTH_HPA                 = 4       # hPa    assumed  Lower limit of depth
MAX_DEPTH_HPA                 = 140     # hPa    assumed  Upper limit of depth
DEFAULT_TYPHOON_HPA           = 965     # hPa    assumed  Pressure of a track with no intensity
DEFAULT_DEPRESSION_HPA        = 1002    # hPa    assumed  The same, if an agency left the storm unnamed
PRESENCE_DECAY_H              = 12      # h      assumed  E-folding time of rain beyond the track's ends
PRESENCE_CUTOFF_H             = 36      # h      assumed  No rain this long beyond the track's ends
MOTION_HALF_WINDOW_H          = 6       # h      assumed  Velocity is a centred difference over ± this time
CIRCULATION_LAG_H             = 18      # h      assumed  A filling storm retains its circulation this long

# Rain maps: rain/rain_map.py
MAP_REFERENCE_SIZE_KM         = 350     # km     defined  Gale radius at which distance is not rescaled
MAP_REFERENCE_DEPTH_HPA       = 40      # hPa    defined  Depth at which the depth terms are 0
AMOUNT_MAP_SIZE_EXPONENT      = 0.7     # -      tuned    Distance is scaled by (reference / size) ^ this
TIMING_MAP_SIZE_EXPONENT      = 0.35    # -      tuned    The same, in the timing map
RADIAL_COMPRESSION_KM         = 200     # km     assumed  The radial coordinate is asinh(distance / this)
PROXIMITY_DECAY_KM            = 500     # km     assumed  E-folding distance of the proximity terms
REACH_TAPER_KM                = 200     # km     assumed  Width of the taper to 0 at the maximum distance
MAX_STORM_SPEED_KMH           = 40      # km/h   assumed  Limit of each velocity component
AUTUMN_MIDPOINT_DAY           = 265     # day    assumed  Onset of the northeast monsoon: 22 September
AUTUMN_TRANSITION_DAYS        = 12      # days   assumed  Logistic scale of that onset
MAP_HALF_WIDTH                = 2.4     # -      assumed  Extent of the lattices, in the radial coordinate
FINE_MAP_SIDE_COUNT           = 9       # -      assumed  Basis functions along a side of the fine map
COARSE_MAP_SIDE_COUNT         = 5       # -      assumed  The same, of a coarse map
CORE_MAP_SIDE_COUNT           = 5       # -      assumed  The same, of the core map
CORE_MAP_HALF_WIDTH_KM        = 200     # km     assumed  Extent of the core map
BASIS_WIDTH_FRACTION          = 0.8     # -      assumed  SD of a basis function / lattice spacing

# Feature scales of the rain maps. A larger scale weakens the ridge penalty on that feature.
WEAK_PENALTY_SCALE            = 10      # -      assumed  Intercept, depth and size terms
FILLING_TERM_SCALE            = 3       # -      assumed  Filling term
DISTANCE_TERM_SCALE_PER_KM    = 1 / 50  # 1/km   assumed  Distance term
DEPTH_MAP_SCALE               = 0.5     # -      assumed  Coarse map of depth
SPEED_MAP_SCALE_PER_KMH       = 0.04    # h/km   assumed  Coarse maps of velocity
AUTUMN_MAP_SCALE              = 0.7     # -      assumed  Coarse map of the season

# Rain event: event.py
MIN_WET_HOUR_MM_H             = 1       # mm/h   assumed  Threshold of a wet hour
EVENT_EXTENSION_FRACTION      = 0.25    # -      assumed  Wet hours outside the event extend it if they add
EVENT_EXTENSION_MM            = 40      # mm     assumed  both that fraction of its rain and this depth

# Rain totals and limits: rain/totals.py, rain/members.py
MOUNTAIN_GAUGE_RATIO          = 0.69    # -      fitted   Median of catchment mean / wettest of seven gauges
MOUNTAIN_GAUGE_RATIO_LOG_SD   = 0.16    # ln     fitted   SD of that ratio, in wet typhoons' 96 h totals
MAX_RAIN_RECORD_FACTOR        = 1.5     # -      assumed  Limit of an estimated total / highest recorded total
MIN_RAIN_RECORD_MM            = 600     # mm     assumed  Replaces a lower highest total, from short records
MAX_MAPPED_RAIN_MM_H          = 100     # mm/h   assumed  Physical limit of mapped catchment rain
MAX_FORECAST_RAIN_MM_H        = 150     # mm/h   assumed  Limit of a user's rain forecast, once perturbed
MAX_RAIN_REMAINDER_FACTOR     = 3       # -      assumed  Limit of a total's remainder / its mapped fraction
FALLBACK_RAIN_MM_H            = 0.05    # mm/h   assumed  Peak of the profile for a total where the map is dry
FALLBACK_RAIN_DECAY_H         = 15      # h      assumed  E-folding time of that profile

# Runoff: runoff/storage_function.py, ensemble.py
SOIL_RETENTION_PER_H          = 0.995   # -      assumed  Hourly decay of the antecedent precipitation index
SLOW_STORE_RECESSION_H        = 36      # h      assumed  Time constant of the slow store
MIN_HOURLY_RAIN_FRACTION      = 0.1     # -      assumed  More rain given by the hour selects `gauged_storage`

# Updating from gauges: rain/gauge_correction.py, runoff/updating.py, ensemble.py
SHOWER_RATIO_WINDOW_H         = 1       # h      assumed  Short averaging time of measured / mapped rain
STORM_RATIO_WINDOW_H          = 12      # h      assumed  Long averaging time of that ratio
RUNOFF_RATIO_OFFSET_MM        = 15      # mm     assumed  Regularises the ratio of measured / simulated runoff
MAX_WETNESS_UPDATE_LOG_ODDS   = 1.5     # logit  assumed  Limit of the soil wetness update from runoff
ANTECEDENT_FLOW_WINDOW_H      = 24      # h      assumed  Averaging time of the antecedent flow
MAX_ANTECEDENT_FLOW_LOG_RATIO = 2       # ln     assumed  Limit of antecedent flow / base flow
RAIN_ONSET_MM                 = 30      # mm     assumed  Antecedent flow has no weight after this much rain
RAIN_ONSET_WINDOW_H           = 48      # h      assumed  Accumulation time of that rain

# Ensemble errors that the fitted `spread` multiplies: rain/members.py, ensemble.py
RAIN_BURST_LOG_SD             = 0.6     # ln     assumed  SD of hourly mapped rain
RAIN_TIMING_SD_H              = 2       # h      assumed  SD of the timing of mapped rain
WETNESS_LOG_ODDS_SD           = 0.6     # logit  assumed  SD of soil wetness
ROUTING_LOG_SD                = 0.25    # ln     assumed  SD of hourly routed inflow

# Other ensemble errors: noise.py, rain/perturbed_storms.py, rain/members.py, ensemble.py
NOISE_CORRELATION_H           = 6       # h      assumed  E-folding time of hourly errors' autocorrelation
RAIN_FORECAST_TOTAL_LOG_SD    = 0.25    # ln     assumed  SD of a user's forecast total
RAIN_FORECAST_BURST_LOG_SD    = 0.3     # ln     assumed  SD of an hour of a user's rain forecast
READING_ERROR_FLOOD_FRACTION  = 0.025   # -      assumed  SD of an inflow reading / flood threshold
MAX_READING_ERROR_FRACTION    = 0.25    # -      assumed  Limit of that SD / inflow
DEPTH_LOG_SD                  = 0.4     # ln     assumed  SD of a forecast depth at long lead times
DEPTH_ERROR_SATURATION_H      = 120     # h      assumed  Lead time at which that SD is reached
HALF_VARIANCE_RUN_COUNT       = 5       # -      assumed  This many agency runs halve the cone's variance
PERTURBED_STORM_COUNT         = 100     # -      numeric  Sample size of perturbed storms; must be even
PERTURBED_STORM_SEED          = 0       # -      numeric  Fixed, so that the central forecast has no seed

# What-if: what_if.py
WHAT_IF_RATIO_OFFSET_MM       = 10      # mm     assumed  Regularises the ratio of changed / original rain
TRACK_SHIFT_RAMP_H            = 12      # h      assumed  A forecast track reaches its full shift in this time

# Calibration of the rain maps: calibration/rain_fit.py. `MapFitConfig` explains the tuned values.
AMOUNT_MAP_RIDGE              = 40      # -      tuned    Ridge penalty of the amount map
AMOUNT_MAP_DAY_WEIGHT         = 1       # -      tuned    Its likelihood weight of a daily reading
AMOUNT_MAP_STORM_PRIOR_MM     = 1e12    # mm     defined  In effect infinite, which fixes storm factors at 1
TIMING_MAP_RIDGE              = 20      # -      tuned    Ridge penalty of the timing map
TIMING_MAP_DAY_WEIGHT         = 0.1     # -      tuned    Its likelihood weight of a daily reading
TIMING_MAP_STORM_PRIOR_MM     = 20      # mm     tuned    Strength of its prior on each storm's factor
COARSE_RIDGE_FACTOR           = 3       # -      tuned    Multiplies the penalty of the coarse maps
BACKGROUND_RAIN_MM_H          = 0.03    # mm/h   assumed  Rain in the readings that is not due to the storm
RAIN_FIT_LOG_TOLERANCE        = 0.005   # ln     numeric  Converged if no hour's rate changes by this much
RAIN_FIT_MAX_LOG_STEP         = 2       # ln     numeric  Limit of that change in one iteration
RAIN_FIT_MAX_ITERATIONS       = 50      # -      numeric  Limit of Fisher scoring iterations

# Calibration of the error models: calibration/fits.py
TOTAL_ERROR_MIN_MAPPED_MM     = 5       # mm     assumed  Lower mapped totals are excluded from `total_error`
WET_GROUP_DIVISOR             = 6       # -      assumed  Its upper knot uses the wettest 1 / this of storms
MIN_WET_GROUP_SIZE            = 3       # -      assumed  Minimum storm count of that group
MAX_BASE_LOG_SD               = 1       # ln     assumed  Upper bound of `base_log_sd`
SPREAD_FIT_MEMBER_COUNT       = 60      # -      numeric  Ensemble size in the fit of `spread`
SPREAD_CANDIDATES = (0.5, 1, 1.5, 2.5)  # -      assumed  Interpolation grid, and so bounds, of `spread`

# Calibration of the storage function: calibration/runoff_fit.py, calibration/fits.py
MAX_NO_FLOOD_DISTANCE_KM      = 500     # km     assumed  A farther storm is excluded unless it had a flood
DAILY_FLOOD_WEIGHT            = 0.5     # -      assumed  Weight of a daily flood; an hourly flood has 1
NO_FLOOD_WEIGHT               = 0.3     # -      assumed  Weight of a storm with no flood
MIN_FLOW_SD_FRACTION          = 0.08    # -      assumed  Lower limit of a storm's flow SD / flood threshold
STORAGE_PRIOR_WEIGHT          = 0.1     # -      assumed  Weight of the priors below, which is weak
STORAGE_SOFT_L1_SCALE         = 0.1     # -      assumed  The loss is subquadratic above this residual
STORAGE_FIT_TOLERANCE         = 1e-4    # -      numeric  Converged below this relative change of the loss
MAX_WETNESS_SLOPE             = 1       # logit  assumed  Upper bound of `wetness_per_log_flow`, from 0
WETNESS_SLOPE_COUNT           = 11      # -      numeric  Grid points in its search

# The fields of `StorageFunction`, whose docstring has the equations. All priors and bounds are assumed.
STORAGE_FUNCTION_PRIORS = {
    #                              initial scale lower upper    UNIT  MEANING
    "k":               NormalPrior(25,     20,   3,    200),  # mm    Storage at an outflow of 1 mm/h
    "p":               NormalPrior(0.5,    0.15, 0.3,  1),    # -     Exponent of outflow
    "lag_h":           NormalPrior(1.5,    1,    0,    8),    # h     Delay of rain
    "dry_ratio":       NormalPrior(0.3,    0.25, 0.02, 0.7),  # -     Quick runoff fraction of dry soil
    "wet_ratio":       NormalPrior(0.8,    0.15, 0.3,  0.98), # -     The same, of saturated soil
    "wetting_mm":      NormalPrior(150,    100,  20,   900),  # mm    E-folding rain from dry to wet
    "slow_fraction":   NormalPrior(0.3,    0.5,  0,    1),    # -     Of other net rain, to the slow store
    "initial_loss_mm": NormalPrior(20,     30,   0.1,  200),  # mm    Loss to canopy and topsoil
}

# Calibration of the updating: calibration/updating_fit.py
FIRST_ISSUE_OFFSET_H          = -48     # h      assumed  First hindcast, from the closest approach
LAST_ISSUE_OFFSET_H           = 36      # h      assumed  Last hindcast, from the closest approach
ISSUE_INTERVAL_H              = 3       # h      numeric  Interval between hindcasts
UPDATING_PRIOR_WEIGHT         = 1.5     # -      assumed  Strong, as a few large floods dominate the error
UPDATING_MIN_LOG_FACTOR       = -3      # ln     assumed  Lower bound of each field below / its initial value
UPDATING_FIT_TOLERANCE        = 1e-3    # -      numeric  Converged below this relative change of the loss
UPDATING_LEADS_H = (1, 2, 3, 4, 6, 9, 12, 18, 24)  # h  assumed  Lead times at which hindcasts are scored

# The fields of `GaugeCorrection` and `WetnessUpdating`. All priors and bounds are assumed. The initial values
# also apply to a reservoir with no hourly flood, and to model files of format 1.
GAUGE_CORRECTION_PRIORS = {
    #                                         initial upper   UNIT  MEANING
    "shower_gain":             LogNormalPrior(0.7,    1.2), # -     Exponent of the short-term rain ratio
    "shower_decay_h":          LogNormalPrior(4,      12),  # h     E-folding time of that exponent
    "storm_gain":              LogNormalPrior(0.4,    1),   # -     Exponent of the long-term rain ratio
    "storm_decay_h":           LogNormalPrior(24,     96),  # h     E-folding time of that exponent
    "regularisation_mm_h":     LogNormalPrior(1,      10),  # mm/h  Added to both terms of each ratio
    "regularisation_fraction": LogNormalPrior(0.3,    2),   # -     Of the mapped rate, also added
}
WETNESS_UPDATING_PRIORS = {
    "wetness_gain":            LogNormalPrior(0.7,    2),   # logit Per ln(measured / simulated runoff)
    "decay_h":                 LogNormalPrior(24,     96),  # h     E-folding age of a reading's weight
}

# Floods reconstructed from daily records, for the published method only: calibration/model_fit.py
DAILY_SCALING_ITERATIONS      = 30      # -      numeric  Iterations of the scaling to daily means
DAILY_SCALING_RELAXATION      = 0.7     # -      numeric  Fraction of the log error removed in each
RECONSTRUCTED_HOUR_WEIGHT     = 0.2     # -      assumed  In a flood curve's fit; a measured hour has 1
# fmt: on
