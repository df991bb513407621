"""The gauge file uploader, with its parse options and a summary and a chart of the parsed rain."""

import re

import numpy as np
import pandas as pd
import streamlit as st

from core.arrays import HOUR
from core.errors import InputError
from core.io.gauges.columns import FLOW_UNITS, RAIN_UNITS, ROLE_LABELS, UNITS_BY_ROLE, VOLUME_UNITS
from core.io.gauges.options import GAUGE_ROLES, RAIN_KINDS, SINCE_PREVIOUS, TIME_MARKS, GaugeOptions
from core.io.gauges.periods import STANDARD_STEPS_H, get_period_label, to_period_index
from core.io.gauges.reader import GAUGE_TEMPLATE, GaugeParseResult
from core.io.rain_grids.catchment import average_rain_grids
from core.io.rain_grids.reader import RainGridParseResult
from core.io.tables.report import ParseReport
from core.language import join_sentences, tr
from core.records.site import Site
from core.reporting.charts import theme
from core.reporting.charts.chart import (
    Chart,
    PlottedSeries,
    build_chart,
    build_series,
    build_time_axis,
    plot_series,
)
from core.times import DisplayZone
from core.workspace.log.file_inputs import read_gauge_or_grids
from pages.common.state import session
from pages.common.state.gauge_uploads import GAUGE_UPLOAD_KINDS, RAIN_UPLOAD_KEY
from pages.common.state.uploads import OPTION_LABELS
from pages.common.widgets.charts import show_chart
from pages.common.widgets.upload_form import (
    CONTROL_WIDTH_PX,
    UploadForm,
    needs_options_panel,
    show_input_error,
    show_options_panel,
    show_parse_report,
    show_table_options,
    show_upload_form,
)

MAX_BAR_COUNT = 1000  # A longer file is aggregated to daily totals.
_MS_PER_HOUR = 3_600_000  # A bar's width on a time axis is in milliseconds.
_SUPERSCRIPTS = {"1e3": "10³", "1e4": "10⁴", "1e6": "10⁶", "m2": "m²", "m3": "m³"}


def format_rain_file_summary(rain: pd.DataFrame, time_zone: DisplayZone) -> str:
    """Return a sentence with the total and the period of `rain`.

    `rain` is in mm, indexed by (`start`, `end`), with one column per member.
    """
    valid_periods = rain.dropna(how="all").index
    first, last = (
        time_zone.to_local_datetime(time.to_datetime64())
        for time in (valid_periods[0][0], valid_periods[-1][1])
    )
    period = tr(
        "from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}, {zone}",
        first=first,
        last=last,
        zone=time_zone.name,
    )
    totals = rain.sum()
    if len(totals) == 1:
        return tr("{total:,.1f} mm of rain {period}.", total=totals.iloc[0], period=period)
    return tr(
        "{count} members, with {minimum:,.0f} to {maximum:,.0f} mm of rain (mean {mean:,.0f}) {period}.",
        count=len(totals),
        minimum=totals.min(),
        maximum=totals.max(),
        mean=totals.mean(),
        period=period,
    )


def build_rain_file_chart(rain: pd.DataFrame, time_zone: DisplayZone, file_name: str) -> Chart:
    """Return a bar chart of the intensity of `rain`, which is as in `format_rain_file_summary`.

    Each bar spans its period, so its area is the depth in mm. A period with no value has no bar.
    """
    rain = rain.dropna(how="all")
    if len(rain) > MAX_BAR_COUNT:
        rain = _sum_by_day(rain, time_zone)
    if rain.shape[1] == 1:
        series = [_plot_rain_bars(tr("Rain"), rain.iloc[:, 0])]
    else:
        series = [
            _plot_rain_bars(tr("Wettest member"), rain.iloc[:, rain.sum().argmax()], opacity=0.35),
            _plot_rain_bars(tr("Mean of the members"), rain.mean(axis=1)),
        ]
    layout = {"barmode": "overlay", "xaxis": build_time_axis(time_zone), "yaxis": {"title": tr("Rain, mm/h")}}
    return build_chart(series, layout, tr("The rain as it was read"), file_name, 280, time_zone)


def show_gauge_upload(label: str, storage_key: str) -> GaugeParseResult | None:
    """Draw a gauge file uploader. Returns the parse result, or None if there is no valid gauge file.

    If `storage_key` is "rain_forecast" or "readings", the file is also added to the scenario.
    """
    formats_help = tr(
        "CSV, text or Excel with a time, and rain, inflow, release or level. "
        "Also Open-Meteo's CSV and JSON, WRA's reservoir JSON, and CODiS station files."
    )
    if storage_key == RAIN_UPLOAD_KEY:
        grids_help = tr("Or CWA's rain grids (F-C0041) as JSON: one, several, or a zip file.")
        formats_help = join_sentences([formats_help, grids_help])
    site = session.get_scenario().reservoir.model.site
    form = show_upload_form(label, storage_key, formats_help, GAUGE_TEMPLATE, reservoir=site.name)
    if form is None:
        return None
    upload = form.upload
    options = GaugeOptions.from_stored(upload.corrections)
    content = GAUGE_UPLOAD_KINDS.get(storage_key)
    parse_result = form.get_or_parse(
        "parse_result", options, lambda: read_gauge_or_grids(upload.data, content, options)
    )
    if isinstance(parse_result, RainGridParseResult):
        _show_rain_grids(parse_result, form, site)
        return None
    with st.container():
        if isinstance(parse_result, InputError):
            show_input_error(parse_result, form)
        else:
            _show_parse_result(parse_result, form)
    with show_options_panel(needs_options_panel(parse_result)):
        _show_gauge_options(form, options)
    return None if isinstance(parse_result, InputError) else parse_result


def _show_parse_result(parse_result: GaugeParseResult, form: UploadForm) -> None:
    name, time_zone, rain = form.upload.name, session.get_time_zone(), parse_result.rain
    if rain is None or rain.isna().all(axis=None):
        first, last = (
            pd.Timestamp(time_zone.to_local_datetime(time))
            for time in parse_result.table.index.to_numpy()[[0, -1]]
        )
        summary = tr(
            "Readings from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}, {zone}.",
            first=first,
            last=last,
            zone=time_zone.name,
        )
        show_parse_report(parse_result.report, name, form.storage_key, summary)
        return
    _show_rain(rain, parse_result.report, form)


def _show_rain_grids(parse_result: RainGridParseResult, form: UploadForm, site: Site) -> None:
    report = ParseReport(repairs=list(parse_result.report.repairs))
    try:
        rain = average_rain_grids(parse_result.grids, site, report)
    except InputError as error:
        show_input_error(error)
    else:
        _show_rain(to_period_index(rain.to_table()), report, form)


def _show_rain(rain: pd.DataFrame, report: ParseReport, form: UploadForm) -> None:
    name, time_zone = form.upload.name, session.get_time_zone()
    show_parse_report(report, name, form.storage_key, format_rain_file_summary(rain, time_zone))
    show_chart(build_rain_file_chart(rain, time_zone, name), tr("Rain in {file}", file=name))


def _parse_rain_weights(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(token) for token in re.split(r"[\s,;]+", text) if token)
    except ValueError:
        raise InputError("Write the rain weights as numbers, like 0.3 0.5 0.2.") from None


def _show_gauge_options(form: UploadForm, options: GaugeOptions) -> None:
    periods = [*map(str, STANDARD_STEPS_H), SINCE_PREVIOUS]
    form.show_option_selector(str(OPTION_LABELS["time_marks"]), "time_marks", TIME_MARKS)
    form.show_option_selector(
        str(OPTION_LABELS["rain_period"]),
        "rain_period",
        {period: get_period_label(period) for period in periods},
        accept_new_options=True,
    )
    form.show_option_selector(str(OPTION_LABELS["rain_kind"]), "rain_kind", RAIN_KINDS)
    for option, units in {
        "rain_unit": RAIN_UNITS,
        "flow_unit": FLOW_UNITS,
        "level_unit": UNITS_BY_ROLE["level"],
        "storage_unit": VOLUME_UNITS,
    }.items():
        form.show_option_selector(
            str(OPTION_LABELS[option]), option, {unit: _format_unit(unit) for unit in units}
        )
    columns = {role: ROLE_LABELS[role] for role in GAUGE_ROLES if role != "rain"}
    headers = show_table_options(form, options, GaugeOptions().build_vocabulary(), columns)
    st.multiselect(
        str(OPTION_LABELS["rain_column"]),
        list(dict.fromkeys([*headers, *form.upload.corrections.get("rain", []), ""])),
        format_func=lambda header: header or tr("(none)"),
        placeholder=tr("Automatic"),
        accept_new_options=not headers,
        width=CONTROL_WIDTH_PX,
        **form.bind_correction("rain", []),
    )
    st.text_input(
        tr("Rain weights"),
        placeholder=tr("Equal, or like 0.3 0.5 0.2"),
        width=CONTROL_WIDTH_PX,
        **session.bind_value(
            f"{form.storage_key}-rain_weights",
            " ".join(f"{weight:g}" for weight in options.rain_weights),
            lambda text: form.update_corrections(rain_weights=_parse_rain_weights(text)),
        ),
    )
    _show_text_option(form, "station", tr("A name or number"))
    _show_text_option(form, "day_end", tr("Like 08:00"))
    _show_text_option(form, "file_date", tr("Like 2030-08 or 2030-08-07"))


def _show_text_option(form: UploadForm, option: str, placeholder: str) -> None:
    binding = session.bind_value(
        f"{form.storage_key}-{option}",
        form.upload.corrections.get(option, ""),
        lambda text: form.update_corrections(**{option: text.strip() or None}),
    )
    st.text_input(str(OPTION_LABELS[option]), placeholder=placeholder, width=CONTROL_WIDTH_PX, **binding)


def _format_unit(unit: str) -> str:
    for ascii_text, unicode_text in _SUPERSCRIPTS.items():
        unit = unit.replace(ascii_text, unicode_text)
    return unit


def _plot_rain_bars(name: str, rain_mm: pd.Series, opacity: float = 1.0) -> PlottedSeries:
    starts, ends = (rain_mm.index.get_level_values(bound).to_numpy() for bound in ("start", "end"))
    hours = (ends - starts) / HOUR
    rows = build_series(
        name,
        start=starts,
        end=ends,
        middle=starts + (ends - starts) / 2,
        rain_mm=rain_mm.to_numpy(),
        rain_mm_per_h=rain_mm.to_numpy() / hours,
    )
    return plot_series(rows, "middle", "rain_mm_per_h", type="bar").with_properties(
        width=hours * _MS_PER_HOUR,
        marker={"color": theme.to_css_rgba(theme.RAIN, opacity), "line": {"width": 0}},
        customdata=np.column_stack([rows["rain_mm"], hours]),
        hovertemplate=tr(
            "{rain} mm in {hours} h", rain="%{customdata[0]:.1f}", hours="%{customdata[1]:.3~g}"
        ),
    )


def _sum_by_day(rain: pd.DataFrame, time_zone: DisplayZone) -> pd.DataFrame:
    """Sum the periods of `rain` by the calendar day, in `time_zone`, in which they end."""
    offset = time_zone.offset_h * HOUR
    day_ends = (pd.DatetimeIndex(rain.index.get_level_values("end")) + offset).ceil("D") - offset
    totals = rain.groupby(day_ends).sum()
    periods = pd.MultiIndex.from_arrays([totals.index - 24 * HOUR, totals.index], names=["start", "end"])
    return totals.set_axis(periods)
