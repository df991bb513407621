"""Dispatch an inflow forecast by the name of its method."""

from ..inflow.forcing_track import ForcingTrack
from ..inflow.forecast import DEFAULT_MEMBER_COUNT, InflowForecast, forecast_inflow
from ..inflow.inputs import HydrologicInputs
from ..inflow.model import InflowModel
from ..published.inflow_fcc.forecast import FCC_VARIANTS, forecast_fcc_inflow

INFLOW_METHODS = ("default", *FCC_VARIANTS)


def forecast_inflow_by_method(
    method: str,
    model: InflowModel,
    forcing_track: ForcingTrack,
    hydrologic_inputs: HydrologicInputs,
    member_count: int = DEFAULT_MEMBER_COUNT,
    seed: int = 0,
) -> InflowForecast:
    """Forecast the inflow with `method`, one of `INFLOW_METHODS`.

    The published SOM-FCC variants have a single member, and ignore `member_count` and `seed`.
    """
    if method == "default":
        return forecast_inflow(model, forcing_track, hydrologic_inputs, member_count, seed)
    return forecast_fcc_inflow(model, forcing_track, hydrologic_inputs, method)
