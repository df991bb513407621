"""Track forecast charts: the interactive map, the report map, and the passage probability."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pydeck

from ...arrays import Floats
from ...geo import compute_distance_km
from ...language import join_sentences, tr
from ...times import DisplayZone
from ...track_forecast.cone import compute_cone_outline
from ...track_forecast.forecast import TrackForecast
from ...track_forecast.official import build_bulletin_path, find_current_bulletins
from ...track_forecast.strike_probability import STRIKE_MEMBER_COUNT, StrikeProbability, sample_tracks
from ...tracks.track import Bulletin, Track
from ...workspace.scenario import Scenario
from ...workspace.views import get_visible_forecast, get_visible_future, get_visible_history
from ..names import format_storm_name
from ..text.storm import INTENSITY_NAMES
from ..text.track_forecast import format_agency_forecast_name, format_forecast_name, format_forecast_tooltip
from . import forecast_layers as layers
from . import maps, theme
from .chart import (
    Chart,
    PlottedSeries,
    build_chart,
    build_series,
    build_time_axis,
    concat_series,
    plot_line,
    plot_series,
)
from .geometry import compute_extent
from .map_charts import (
    build_land_trace,
    build_map_layout,
    build_track_series,
    plot_bundle,
    plot_reservoir,
    plot_track,
)
from .storm import build_storms_chart

VIEW_FIX_COUNT = 9
MAX_VIEW_LEAD_H = 72  # Later positions are distant and uncertain, and would zoom the map out too far.
SAMPLE_TRACK_COUNT = 40


def build_scenario_deck(scenario: Scenario, time_zone: DisplayZone) -> pydeck.Deck:
    """Build the interactive map of the observed and the forecast track.

    A replay shows the complete track and no forecast.
    """
    track, forecast = get_visible_history(scenario), get_visible_forecast(scenario)
    centre = _get_highlighted_fix(scenario)
    deck_layers = layers.build_gale_layers(centre)
    focus = [track] if scenario.is_replay else [centre]
    if forecast is not None:
        bulletins = _list_other_bulletins(scenario, forecast)
        deck_layers += layers.build_bulletin_layers(bulletins, track, time_zone)
        deck_layers += layers.build_forecast_layers(forecast, time_zone)
        focus.append(forecast.track.take(forecast.lead_h <= max(MAX_VIEW_LEAD_H, forecast.lead_h[0])))
    future_track = None if scenario.is_replay else get_visible_future(scenario)
    deck_layers += layers.build_future_layers(future_track, time_zone)
    deck_layers += maps.build_storm_layers(track, time_zone, centre.time[0])
    return maps.build_deck(deck_layers, focus, scenario.reservoir, centre)


def build_scenario_legend(scenario: Scenario) -> dict[str, str]:
    """Return the colour of each element of `build_scenario_deck`, by label."""
    colours = dict(zip(map(str, INTENSITY_NAMES), theme.INTENSITY, strict=True))
    if len(layers.compute_gale_circles(_get_highlighted_fix(scenario))):
        colours[tr("Circle: gale radius")] = layers.GALE_COLOUR
    if (forecast := get_visible_forecast(scenario)) is not None:
        colours[format_forecast_name(forecast)] = colour = layers.get_forecast_colour(forecast)
        colours[tr("70% cone and circles")] = theme.to_css_rgba(colour, 0.4)
        if others := _list_other_bulletins(scenario, forecast):
            has_models = not all(bulletin.is_official for bulletin in others)
            label = (
                tr("Thin lines: single agencies and models")
                if has_models
                else tr("Thin lines: single agencies")
            )
            colours[label] = theme.OFFICIAL
        if forecast.members:
            colours[tr("Faint lines: ensemble members")] = theme.to_css_rgba(colour, 0.4)
        if get_visible_future(scenario) is not None:
            colours[tr("What followed")] = theme.MEASURED
    return colours


def build_track_chart(scenario: Scenario, time_zone: DisplayZone) -> Chart:
    """Build the track map for reports.

    A replay shows the complete track and no cone. A forecast shows later observations only if
    `scenario.reveal` is set.
    """
    history, forecast = get_visible_history(scenario), get_visible_forecast(scenario)
    if forecast is None:
        return build_storms_chart([history], scenario.reservoir)
    outline, colour = compute_cone_outline(forecast.path), layers.get_forecast_colour(forecast)
    credit = tr(
        "Latest fix: {time}. Track: {source}.",
        time=time_zone.format_time_with_zone(history.time[-1]),
        source=history.source_label,
    )

    series = []
    if (search := scenario.analogs()).analogs:
        credit = join_sentences([credit, tr("Analogs: {archive}.", archive=search.credit)])
        analogs = {
            f"{rank}. {format_storm_name(analog.track)}": analog.displayed_segment
            for rank, analog in enumerate(search.analogs, 1)
        }
        series.append(_plot_labelled_tracks(tr("Analogs"), analogs, theme.ANALOG))
    series.append(_plot_area(tr("70% cone"), outline, colour))
    for ring in layers.compute_gale_circles(history):
        series.append(_plot_area(tr("Gales now"), ring, layers.GALE_COLOUR))
    if forecast.members:
        members = {str(number): member for number, member in enumerate(forecast.members, 1)}
        series.append(_plot_labelled_tracks(tr("Ensemble members"), members, colour))
    for bulletin, dash in zip(_list_other_bulletins(scenario, forecast), cycle(theme.DASHES)):
        series.append(_plot_bulletin(bulletin, history, time_zone, dash))
    series.append(_plot_forecast(forecast, time_zone))
    if (future_track := get_visible_future(scenario)) is not None:
        series.append(
            plot_track(build_track_series(future_track, tr("What followed")), theme.MEASURED, dash="dot")
        )
    series.append(plot_track(build_track_series(history, tr("Track so far")), theme.MEASURED))
    series.append(plot_reservoir(scenario.reservoir))

    extent = compute_extent([history.take(slice(-VIEW_FIX_COUNT, None)), forecast.path], scenario.reservoir)
    corners = np.concatenate([np.transpose(extent), outline])
    lon, lat = np.transpose([corners.min(axis=0), corners.max(axis=0)])
    title = tr("Track forecast for {storm}", storm=format_storm_name(history))
    return build_chart([build_land_trace(), *series], build_map_layout(lon, lat), title, credit, 600)


def build_passage_probability_chart(
    passages: Sequence[tuple[TrackForecast, StrikeProbability]], location_name: str, time_zone: DisplayZone
) -> Chart:
    """Plot the cumulative probability of passing near `location_name`, up to the end of each forecast.

    `passages` must not be empty, and must share one storm and one distance.
    """
    series = []
    for forecast, passage in passages:
        rows = build_series(
            format_forecast_name(forecast),
            time=passage.time,
            within_km=passage.within_km,
            chance_percent=(100 * passage.cumulative_probability).round(1),
        )
        series.append(plot_line(rows, "time", "chance_percent", layers.get_forecast_colour(forecast)))
    probability_axis = {"title": tr("Probability, %"), "range": [-2, 102]}
    layout = {"xaxis": build_time_axis(time_zone), "yaxis": probability_axis, "showlegend": True}
    last_forecast, last_passage = passages[-1]
    title = tr(
        "Probability of passing within {km:.0f} km of {location}",
        km=last_passage.within_km,
        location=location_name,
    )
    credit = tr(
        "{storm}: {count:,} sampled tracks.",
        storm=format_storm_name(last_forecast.history),
        count=STRIKE_MEMBER_COUNT,
    )
    return build_chart(series, layout, title, credit, 340, time_zone)


def build_sampled_tracks_chart(forecast: TrackForecast) -> Chart:
    """Map `SAMPLE_TRACK_COUNT` tracks from the distribution that gives the passage probability."""
    time, lat, lon = sample_tracks(forecast, SAMPLE_TRACK_COUNT)
    samples = {
        str(i + 1): Track.from_arrays("sample", time, lat[i], lon[i]) for i in range(SAMPLE_TRACK_COUNT)
    }
    recent = forecast.history.resample_fixes().take(slice(-VIEW_FIX_COUNT, None))
    colour = layers.get_forecast_colour(forecast)
    series = [
        _plot_labelled_tracks(tr("Sampled tracks"), samples, colour),
        plot_track(build_track_series(forecast.path, format_forecast_name(forecast)), colour),
        plot_track(build_track_series(recent, tr("Last 48 h")), theme.MEASURED),
    ]
    layout = build_map_layout(*compute_extent([recent, forecast.path]))
    title = tr("{count} sampled tracks of {storm}", count=SAMPLE_TRACK_COUNT, storm=format_storm_name(recent))
    credit = tr("Track: {source}.", source=recent.source_label)
    return build_chart([build_land_trace(), *series], layout, title, credit, 460)


def _get_highlighted_fix(scenario: Scenario) -> Track:
    """Return the latest fix at the issue time, or the fix nearest the reservoir in a replay without `at`."""
    history, reservoir = scenario.history, scenario.reservoir
    if scenario.is_replay and scenario.at is None:
        nearest_index = compute_distance_km(history.lat, history.lon, reservoir.lat, reservoir.lon).argmin()
        return history.take(np.array([nearest_index]))
    return history.take(slice(-1, None))


def _list_other_bulletins(scenario: Scenario, forecast: TrackForecast) -> list[Bulletin]:
    """List the deterministic bulletins in force, except one that is the sole source of `forecast`."""
    used = [bulletin for bulletin in forecast.bulletins if not bulletin.member]
    in_force = [b for b in find_current_bulletins(scenario.available_track) if not b.member and b.agency]
    return [bulletin for bulletin in in_force if [bulletin] != used]


def _plot_labelled_tracks(name: str, tracks_by_label: dict[str, Track], colour: str) -> PlottedSeries:
    rows = concat_series(
        build_track_series(track, name, path=label) for label, track in tracks_by_label.items()
    )
    return plot_bundle(rows, "path", theme.to_css_rgba(colour, 0.4))


def _plot_area(name: str, ring: Floats, colour: str) -> PlottedSeries:
    lon, lat = ring.round(3).T
    fill = {"fill": "toself", "fillcolor": theme.to_css_rgba(colour, 0.15)}
    return plot_series(
        build_series(name, lat=lat, lon=lon), "lon", "lat", mode="none", hoverinfo="skip", **fill
    )


def _plot_bulletin(bulletin: Bulletin, history: Track, time_zone: DisplayZone, dash: str) -> PlottedSeries:
    name, path = format_agency_forecast_name(bulletin.agency), build_bulletin_path(bulletin, history)
    return _plot_forecast_path(name, path, bulletin.issue_time, time_zone, theme.OFFICIAL).with_properties(
        line={"color": theme.OFFICIAL, "width": 1, "dash": dash}, marker={"size": 3}
    )


def _plot_forecast(forecast: TrackForecast, time_zone: DisplayZone) -> PlottedSeries:
    """Plot the path of `forecast`, with a time label at about one fix a day."""
    labelled_indices = layers.select_labelled_fixes(forecast)
    labels = [
        time_zone.format_time(time) if index in labelled_indices else ""
        for index, time in enumerate(forecast.track.time)
    ]
    name, colour = format_forecast_name(forecast), layers.get_forecast_colour(forecast)
    return _plot_forecast_path(name, forecast.path, forecast.issue_time, time_zone, colour).with_properties(
        mode="lines+markers+text", text=["", *labels], textposition="bottom left", textfont={"size": 11}
    )


def _plot_forecast_path(
    name: str, path: Track, issue_time: np.datetime64, time_zone: DisplayZone, colour: str
) -> PlottedSeries:
    """Plot `path`, with a tooltip at each fix but the first, which is the latest observation."""
    rows = build_track_series(
        path,
        name,
        radius70_km=path.radius70_km.round(1),
        pressure_hpa=path.pressure_hpa.round(1),
        gale_radius_km=path.gale_radius_km.round(1),
    )
    tooltips = [
        "<br>".join(format_forecast_tooltip(path, fix, issue_time, time_zone)) for fix in range(1, len(path))
    ]
    return plot_track(rows, colour).with_properties(hovertext=["", *tooltips])
