"""Rainfall-runoff routing by Kimura's storage function and a linear slow store, in mm and hours."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct, field

from ...arrays import Floats
from ..parameters import SLOW_STORE_RECESSION_H, SOIL_RETENTION_PER_H

# These lower limits avoid log(0) and 0 / 0 in an empty store.
MIN_STORAGE_MM = 1e-9
MIN_RATE_PER_H = 1e-12
RUNOFF_BLOCK_SIZE = 10_000  # array elements per block of hours, sized to fit the CPU cache


class StorageFunction(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Parameters of the storage function S = k q^p (S in mm, q in mm/h) and of its effective rainfall.

    Rain is delayed by `lag_h`. With A the antecedent precipitation index in mm,

        net rain = rain × (1 - exp(-A / initial_loss_mm))
        quick fraction = wet_ratio - (wet_ratio - dry_ratio) × exp(-A / wetting_mm)

    Of the net rain that is not quick runoff, `slow_fraction` enters the slow store and the rest is lost.
    `initial_loss_mm` is the loss to the canopy and topsoil; it is 0, meaning no loss, in model files of
    format 1.
    """

    k: float
    p: float
    lag_h: float
    dry_ratio: float
    wet_ratio: float
    wetting_mm: float
    slow_fraction: float = field(name="slow_share")
    initial_loss_mm: float = field(default=0, name="first_loss_mm")


def simulate_runoff_mm_h(
    model: StorageFunction,
    rain_mm: Floats,
    wetness: Floats | float = 0,
    measured_mm_h: Floats | None = None,
) -> Floats:
    """Simulate the hourly mean runoff above base flow, in mm/h, for `rain_mm` >= 0 of shape (members, hours).

        dS/dt = quick effective rain - q,  S = k q^p  (Kimura's storage function)
        runoff = q + the outflow of a linear store with time constant SLOW_STORE_RECESSION_H

    Both stores start empty. `wetness`, a scalar or (members,), is added to the log-odds of the quick and slow
    fractions. Where `measured_mm_h` (shaped like `rain_mm`) is not NaN, it replaces the runoff, and the
    stores are reset to match it.
    """
    member_count, hour_count = rain_mm.shape
    measured = np.full((hour_count, 1), np.nan) if measured_mm_h is None else np.maximum(measured_mm_h.T, 0)
    is_measured = np.isfinite(measured)
    measured_hours = set(np.flatnonzero(is_measured.any(axis=1)).tolist())

    storage_mm = np.full(member_count, MIN_STORAGE_MM)
    slow_mm_h = np.zeros(member_count)
    runoff = np.empty((hour_count, member_count))
    for hour, (quick_inflow, slow_inflow) in enumerate(_iter_effective_rain_mm(model, rain_mm, wetness)):
        # Linearise outflow in storage within the hour. The step is stable and conserves volume.
        outflow = np.exp(np.log(storage_mm / model.k) / model.p)
        rate = outflow / (model.p * storage_mm) + MIN_RATE_PER_H
        storage_change = (outflow - quick_inflow) * np.expm1(-rate) / rate
        storage_mm += storage_change
        runoff[hour] = quick_inflow - storage_change + slow_mm_h
        if hour in measured_hours:
            slow_mm_h = np.fmin(slow_mm_h, measured[hour])
            reset_storage_mm = np.maximum(
                model.k * (measured[hour] - slow_mm_h) ** model.p + storage_change / 2, MIN_STORAGE_MM
            )
            storage_mm = np.where(is_measured[hour], reset_storage_mm, storage_mm)
            runoff[hour] = np.where(is_measured[hour], measured[hour], runoff[hour])
        slow_mm_h += (slow_inflow - slow_mm_h) / SLOW_STORE_RECESSION_H
    return np.maximum(runoff, 0, out=runoff).T


def _iter_effective_rain_mm(
    model: StorageFunction, rain_mm: Floats, wetness: Floats | float
) -> Iterator[tuple[Floats, Floats]]:
    """Yield the lagged inflows to the quick and slow stores in each hour, both of shape (members,)."""
    member_count, hour_count = rain_mm.shape
    lag_steps, lag_fraction = divmod(model.lag_h, 1)
    padded = np.zeros((hour_count + int(lag_steps) + 1, member_count))
    padded[int(lag_steps) + 1 :] = rain_mm.T
    odds_factor, antecedent_mm = np.exp(wetness), np.zeros(member_count)
    slow_fraction = _scale_odds(model.slow_fraction, odds_factor)
    block_h = max(RUNOFF_BLOCK_SIZE // member_count, 1)
    for start in range(0, hour_count, block_h):
        end = min(start + block_h, hour_count)
        rain = (1 - lag_fraction) * padded[start + 1 : end + 1] + lag_fraction * padded[start:end]
        # Antecedent precipitation index: exponentially decayed earlier rain, plus half of this hour's.
        soil_mm = rain / 2
        for hour, hour_mm in enumerate(rain):
            antecedent_mm *= SOIL_RETENTION_PER_H
            soil_mm[hour] += antecedent_mm
            antecedent_mm += hour_mm
        quick_fraction = model.wet_ratio - (model.wet_ratio - model.dry_ratio) * np.exp(
            soil_mm * (-1 / model.wetting_mm)
        )
        if model.initial_loss_mm:
            rain *= 1 - np.exp(soil_mm * (-1 / model.initial_loss_mm))
        quick_inflow = rain * _scale_odds(quick_fraction, odds_factor)
        yield from zip(quick_inflow, (rain - quick_inflow) * slow_fraction, strict=True)


def _scale_odds(fraction: Floats | float, odds_factor: Floats | float) -> Floats:
    """Multiply the odds of `fraction` by `odds_factor`, and return the resulting fraction."""
    weighted = fraction * odds_factor
    return np.asarray(weighted / (weighted + 1 - fraction))
