"""Charts of reservoir operation: flow and level panels, the release plan, and the storage curve."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Floats, Times
from ...inflow.forecast import BAND_PERCENTILES
from ...language import to_display_volume, tr
from ...reservoir.limits import Limits
from ...reservoir.plan import Outcome
from ...times import UTC_DISPLAY_ZONE, DisplayZone
from ...workspace.scenario import Scenario
from ..names import format_storm_name, translate_name
from ..text.inflow import format_mode_and_track
from . import theme
from .chart import (
    Chart,
    PlottedSeries,
    build_figure,
    build_series,
    build_table,
    build_threshold_line,
    build_time_axis,
    build_time_marker,
    plot_band,
    plot_line,
    plot_markers,
)

PLAN_COLOUR = theme.ANALOG
FLOW_LEVEL_HEIGHT_PX = 580


@dataclass
class FlowLevelChartBuilder:
    """A builder of a chart with two panels on one time axis, flows above and levels below.

    `time_column` names the table's time column. If it holds times, the axis is in `time_zone`.
    """

    time_column: str = "time"
    time_zone: DisplayZone = UTC_DISPLAY_ZONE
    series: list[PlottedSeries] = field(default_factory=list)

    def add_flow(self, name: str, time: Times | Floats, flow_cms: Floats, colour: str, **style: Any) -> None:
        """Add a line to the flow panel."""
        rows = self._build_rows(name, time, flow_cms=flow_cms)
        self.series.append(plot_line(rows, self.time_column, "flow_cms", colour, **style))

    def add_release(
        self, name: str, time: Times | Floats, flow_cms: Floats, colour: str, **style: Any
    ) -> None:
        """Add a step line to the flow panel. Each value applies to the hour that ends at its `time`."""
        self.add_flow(name, time, flow_cms, colour, shape="vh", **style)
        self.update_last_trace(legendgroup=colour)

    def add_measured_flow(self, name: str, time: Times, flow_cms: Floats) -> None:
        """Add markers to the flow panel."""
        rows = self._build_rows(name, time, flow_cms=flow_cms)
        self.series.append(plot_markers(rows, self.time_column, "flow_cms"))

    def add_inflow_band(self, time: Times | Floats, members_cms: Floats) -> None:
        """Add the 10-90% band of `members_cms` (members, hours) to the flow panel."""
        low_cms, high_cms = np.percentile(members_cms, BAND_PERCENTILES, axis=0)
        low_rows = self._build_rows(tr("Inflow, 10%"), time, flow_cms=low_cms)
        high_rows = self._build_rows(tr("Inflow, 10% to 90%"), time, flow_cms=high_cms)
        self.series += plot_band(low_rows, high_rows, self.time_column, "flow_cms")

    def add_level(self, name: str, time: Times | Floats, level_m: Floats, colour: str, **style: Any) -> None:
        """Add a line to the level panel. It shares the legend entry of the release of the same `colour`."""
        rows = self._build_rows(name, time, level_m=level_m)
        line = plot_line(rows, self.time_column, "level_m", colour, **style)
        self.series.append(line.with_properties(yaxis="y2", showlegend=False, legendgroup=colour))

    def update_last_trace(self, **properties: Any) -> None:
        """Set trace `properties` on the series that was added last."""
        self.series[-1] = self.series[-1].with_properties(**properties)

    def build_chart(
        self, limits: Limits, x_axis: dict[str, Any], title: str, credit: str, *shapes: dict[str, Any]
    ) -> Chart:
        """Build the chart, with guide lines at `limits` and any further `shapes`."""
        table = build_table(self.series).round({"flow_cms": 2, "level_m": 2})
        min_level_m = min(limits.floor_m, table["level_m"].min())
        max_level_m = max(limits.full_level_m, table["level_m"].max())
        span_m = max_level_m - min_level_m
        layout = {
            "xaxis": x_axis | {"anchor": "y2"},
            "yaxis": {
                "title": tr("Flow, m³/s"),
                "domain": [0.42, 1],
                "rangemode": "tozero",
                "tickformat": ",.0f",
            },
            "yaxis2": {
                "title": tr("Level, m"),
                "domain": [0, 0.36],
                "range": [min_level_m - 0.05 * span_m, max_level_m + 0.2 * span_m],
            },
            "hovermode": "x unified",
            "shapes": [
                build_threshold_line(limits.safe_release_cms, tr("Safe release")),
                build_threshold_line(limits.full_level_m, tr("Full"), "y2"),
                build_threshold_line(limits.floor_m, tr("Lowest allowed"), "y2"),
                *shapes,
            ],
        }
        figure = build_figure(self.series, layout, title, credit, FLOW_LEVEL_HEIGHT_PX, self.time_zone)
        return Chart(table, figure)

    def _build_rows(self, name: str, time: Times | Floats, **columns: Floats) -> pd.DataFrame:
        return build_series(name, **{self.time_column: time}, **columns)


def compute_alternative_outcomes(scenario: Scenario) -> dict[str, Outcome]:
    """Return, by label, the outcomes of holding the current release and of the user's schedule, if any."""
    name = tr("Current release maintained") if scenario.operation.release_now_cms else tr("Gates kept closed")
    outcomes = {name: scenario.release().evaluate_schedule(())}
    if (user_outcome := scenario.own_release()) is not None:
        outcomes[tr("Your schedule")] = user_outcome
    return outcomes


def build_plan_chart(scenario: Scenario, time_zone: DisplayZone) -> Chart:
    """Plot the inflow, and the release and the level under the plan and under its alternatives."""
    plan, forecast = scenario.release(), scenario.inflow()
    planning_inputs, outcome, time = plan.planning_inputs, plan.outcome, plan.planning_inputs.time
    builder = FlowLevelChartBuilder(time_zone=time_zone)
    if planning_inputs.has_ensemble:
        builder.add_inflow_band(time, planning_inputs.inflow_cms)
        builder.add_flow(
            tr("Be ready to release"), time, plan.ceiling_cms, PLAN_COLOUR, width=1.2, dash="dot"
        )
    builder.add_flow(tr("Predicted inflow"), time, planning_inputs.inflow_cms[0], theme.FORECAST, width=1.5)
    styles = [(theme.FAINT, "dash"), (theme.OFFICIAL, "solid")]
    for (name, alternative), (colour, dash) in zip(
        compute_alternative_outcomes(scenario).items(), styles, strict=False
    ):
        builder.add_release(name, time, alternative.outflow_cms, colour, dash=dash)
        builder.add_level(tr("{name}: level", name=name), time, alternative.level_m, colour, dash=dash)
    builder.add_release(tr("Plan"), time, outcome.release_cms, PLAN_COLOUR, width=3)
    builder.add_level(tr("{name}: level", name=tr("Plan")), time, outcome.level_m, PLAN_COLOUR, width=3)
    if not plan.is_spill_free:
        builder.add_release(tr("Forced spill"), time, outcome.excess_cms, theme.LIMIT)
    if (
        scenario.observed_outcome
        and (operated_cms := scenario.observed_outcome.get_operated_release_cms(time)) is not None
    ):
        builder.add_measured_flow(tr("Operators' measured release"), time, operated_cms.to_numpy())
    if planning_inputs.limits.rule_curve:
        rule_m = planning_inputs.limits.interpolate_rule_level_m(time)
        builder.add_level(tr("Rule curve for water supply"), time, rule_m, theme.PUBLISHED, dash="dot")
        builder.update_last_trace(showlegend=True)

    approach_time = forecast.forcing_track.approach.time
    shapes = (
        [build_time_marker(time_zone, approach_time, tr("Closest approach"))]
        if approach_time > time[0]
        else []
    )
    credit = tr(
        "Predicted, for study only. {basis}; {rain:,.0f} mm of rain. Gauges: {credit}.",
        basis=format_mode_and_track(forecast.forcing_track),
        rain=forecast.rain_total_mm,
        credit=translate_name(scenario.reservoir.model.site.credit),
    )
    title = tr(
        "Release plan for {reservoir}, {storm}",
        reservoir=translate_name(scenario.reservoir.name),
        storm=format_storm_name(scenario.storm),
    )
    return builder.build_chart(planning_inputs.limits, build_time_axis(time_zone), title, credit, *shapes)


def build_storage_chart(scenario: Scenario) -> Chart:
    """Plot the level-storage curve, with the range that the plan uses and any extrapolated segment."""
    plan = scenario.release()
    dam = plan.planning_inputs.dam

    def plot_segment(name: str, level_m: Floats, colour: str, **style: Any) -> PlottedSeries:
        rows = build_series(name, level_m=level_m, storage_million_m3=dam.curve.to_volume_m3(level_m) / 1e6)
        line = plot_line(rows, "storage_million_m3", "level_m", colour, **style)
        # The axis is in the volume unit of the display language.
        return line.with_properties(x=rows["storage_million_m3"] * to_display_volume(1e6))

    plan_levels_m = np.unique(np.append(plan.outcome.level_m, plan.planning_inputs.operation.level_m))
    curve_levels_m = dam.base_curve.levels_m
    series = [
        plot_segment(tr("Used by the plan"), plan_levels_m, PLAN_COLOUR, width=7),
        plot_segment(tr("Storage curve"), curve_levels_m, theme.MEASURED),
    ]
    if (max_level_m := max(plan_levels_m[-1], dam.limits.full_level_m)) > curve_levels_m[-1]:
        extrapolated_m = np.array([curve_levels_m[-1], max_level_m])
        series.append(plot_segment(tr("Extrapolated"), extrapolated_m, theme.LIMIT, dash="dot"))
    layout = {"xaxis": {"title": tr("Storage, million m³")}, "yaxis": {"title": tr("Level, m")}}
    title = tr("Level and storage of {reservoir}", reservoir=translate_name(scenario.reservoir.name))
    credit = tr("Gauges: {credit}.", credit=translate_name(scenario.reservoir.model.site.credit))
    return Chart(build_table(series).round(2), build_figure(series, layout, title, credit, 360))
