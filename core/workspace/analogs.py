"""The rain and inflow that each of a scenario's analogs brought to the reservoir."""

from dataclasses import dataclass

from ..analogs.search import Analog
from ..inflow.model import Flood, StormRecord
from ..reservoir.peaks import Peak, get_peak
from ..tracks.approach import find_closest_approach
from .scenario import Scenario


@dataclass(frozen=True)
class AnalogImpact:
    """The rain and inflow that an analog brought to the reservoir.

    `flood`, which holds the fitted hydrograph, is set only for a flood from a storm near Taiwan. A `peak` of
    `None` means unknown, not dry: there is no record, or the record is of another storm's flood.
    """

    analog: Analog
    closest_km: float
    record: StormRecord | None = None
    peak: Peak | None = None
    flood: Flood | None = None

    @property
    def rain_mm(self) -> float | None:
        """The catchment's recorded rain total, or `None` without a record."""
        return None if self.record is None else self.record.rain_total_mm


def list_analog_impacts(scenario: Scenario) -> list[AnalogImpact]:
    """Return the impact of each of the scenario's analogs, in rank order."""
    model = scenario.reservoir.model
    floods = {flood.record.storm_id: flood for flood in model.floods}

    def build_impact(analog: Analog) -> AnalogImpact:
        if (record := model.find_record(analog.track)) is None:
            approach = find_closest_approach(analog.track, model.site.lat, model.site.lon)
            return AnalogImpact(analog, approach.distance_km)
        peak = None if record.overshadowed else get_peak(record, model)
        return AnalogImpact(analog, record.closest_km, record, peak, floods.get(record.storm_id))

    return [build_impact(analog) for analog in scenario.analogs().analogs]
