"""A one-page briefing, as a single HTML file that needs no network."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jinja2
import plotly.graph_objects as go

from ...errors import InputError
from ...language import get_language, join_sentences, tr
from ...times import DisplayZone
from ...workspace.log.entries import IssuedForecast, LogEntry
from ...workspace.scenario import Scenario
from ..charts.chart import Chart
from ..charts.forecast import build_track_chart
from ..charts.hydrograph import build_inflow_chart
from ..charts.layout import count_legend_lines, prepare_for_screen
from ..charts.reservoir import build_plan_chart
from ..names import format_bilingual_name, format_storm_name, translate_name
from ..text import inflow, release
from ..text.inflow_skill import format_forecast_skill
from ..text.inputs import format_look_ahead_caveat, format_remark, format_scenario_settings
from ..text.messages import format_messages
from ..text.past_floods import format_storm_outcome
from ..text.watch import format_forecast_change, format_measurement_metrics
from .charts import render_chart_html

MAX_ANALOGS, MAX_REMARKS = 7, 2
TRACK_HEIGHT_PX, INFLOW_HEIGHT_PX, PLAN_HEIGHT_PX = 380, 300, 350
PLOT_TOP_PX, PHONE_LEGEND_LINE_PX = 20, 16
_TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)

TemplateContext = dict[str, Any]


def render_briefing(
    scenario: Scenario,
    time_zone: DisplayZone,
    forecasts: Sequence[IssuedForecast] = (),
    remarks: Sequence[LogEntry] = (),
) -> str:
    """Render the briefing of `scenario` as HTML.

    A section that raises `InputError` is omitted, and the briefing states the reason. `forecasts` and
    `remarks` are the issued forecasts and the remark entries of a watch.
    """
    sections: dict[str, TemplateContext] = {}
    reasons = []
    builders: dict[str, Callable[[Scenario, DisplayZone], TemplateContext]] = {
        "track": _build_track_section,
        "analogs": _build_analogs_section,
        "inflow": _build_inflow_section,
        "plan": _build_plan_section,
    }
    for name, build_section in builders.items():
        try:
            sections[name] = build_section(scenario, time_zone)
        except InputError as error:
            reasons.append(tr("A section is omitted. {reason}", reason=error))
    storm = format_bilingual_name(scenario.storm)
    return _TEMPLATES.get_template("briefing.html").render(
        language=get_language(),
        join_sentences=join_sentences,
        format_label=lambda label: tr("{label}:", label=label),
        format_metrics=_format_metrics,
        title=tr("{storm} and {reservoir}", storm=storm, reservoir=translate_name(scenario.reservoir.name)),
        author_notes=[
            *(format_remark(remark, time_zone) for remark in remarks[-MAX_REMARKS:]),
            *filter(None, [scenario.note]),
        ],
        change=format_forecast_change(forecasts, time_zone) if forecasts else "",
        omission_reasons=list(dict.fromkeys(reasons)),
        **sections,
    )


def _format_metrics(metrics: dict[str, tuple[str, str]]) -> str:
    return join_sentences(
        tr("{label}: {value} ({detail}).", label=label, value=value, detail=detail)
        for label, (value, detail) in metrics.items()
    )


def _build_track_section(scenario: Scenario, time_zone: DisplayZone) -> TemplateContext:
    chart = build_track_chart(scenario, time_zone)
    return {"chart": _render_chart(chart, TRACK_HEIGHT_PX, include_plotlyjs=True)}


def _build_analogs_section(scenario: Scenario, _: DisplayZone) -> TemplateContext:
    search, model = scenario.analogs(), scenario.reservoir.model
    return {
        "headers": (
            tr("Analog"),
            search.unit,
            tr("At {reservoir}", reservoir=translate_name(scenario.reservoir.name)),
        ),
        "rows": [
            (
                format_storm_name(analog.track),
                round(analog.distance),
                format_storm_outcome(model.find_record(analog.track), model),
            )
            for analog in search.analogs[:MAX_ANALOGS]
        ],
    }


def _build_inflow_section(scenario: Scenario, time_zone: DisplayZone) -> TemplateContext:
    forecast, reservoir = scenario.inflow(), scenario.reservoir
    return {
        "measurements": format_measurement_metrics(scenario.measurements, reservoir, scenario.now, time_zone),
        "headline": inflow.format_inflow_headline(forecast, translate_name(reservoir.name), time_zone),
        "basis": inflow.format_forecast_basis(forecast, time_zone),
        "messages": format_messages(scenario.list_inflow_messages(), time_zone),
        "metrics": inflow.format_inflow_metrics(forecast, scenario.thresholds_cms, time_zone),
        "chart": _render_chart(build_inflow_chart(scenario, time_zone), INFLOW_HEIGHT_PX),
        "skill": join_sentences(
            [
                *inflow.explain_inflow_metrics(forecast, scenario.thresholds_cms),
                format_forecast_skill(forecast, reservoir.skill.get_metrics),
            ]
        ),
        "caveat": "" if scenario.is_replay else format_look_ahead_caveat(),
        "settings": format_scenario_settings(scenario, time_zone),
    }


def _build_plan_section(scenario: Scenario, time_zone: DisplayZone) -> TemplateContext:
    plan = scenario.release()
    return {
        "order": release.format_current_order(plan, time_zone),
        "level": tr(
            "The level is {level:.2f} m, which is {percent:.0f}% full.",
            level=scenario.operation.level_m,
            percent=plan.percent_full,
        ),
        "level_messages": format_messages(scenario.list_release_messages(), time_zone),
        "advice": release.format_release_advice(plan, time_zone),
        "metrics": release.format_plan_metrics(plan),
        "disclaimer": release.format_disclaimer(scenario.limits),
        "chart": _render_chart(build_plan_chart(scenario, time_zone), PLAN_HEIGHT_PX),
    }


def _render_chart(chart: Chart, height_px: int, include_plotlyjs: bool = False) -> TemplateContext:
    """Render `chart` without its heading, since the HTML page wraps the title and lists the credits once.

    `phone_height` adds room for a legend with one entry per line.
    """
    screen_figure = prepare_for_screen(chart.figure)
    figure = go.Figure(screen_figure.spec).update_layout(height=height_px, margin_t=PLOT_TOP_PX, font_size=11)
    return {
        "title": screen_figure.title,
        "height": height_px,
        "phone_height": height_px + PHONE_LEGEND_LINE_PX * count_legend_lines(screen_figure.spec),
        "html": render_chart_html(figure, full_html=False, include_plotlyjs=include_plotlyjs),
    }
