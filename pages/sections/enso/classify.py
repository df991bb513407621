"""The Classify tab: infer the ENSO phase from a season, a date range or uploaded tracks."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import streamlit as st

from core.enso.classification import MIN_PHASE_PROBABILITY, PhaseClassification, classify_storms
from core.enso.episodes import PHASES
from core.enso.groups import find_storms_formed_between
from core.errors import InputError
from core.language import Message, tr
from core.reporting.charts import theme
from core.reporting.charts.chart import Chart, PlottedSeries, build_chart, build_series, plot_series
from core.reporting.text.enso import format_episodes_credit, format_phase_name
from core.reporting.text.messages import format_probability
from core.tracks.archive import Archive
from core.tracks.track import Track
from pages.common.state import session, view
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button
from pages.common.widgets.text import show_method_expander
from pages.common.widgets.track_upload import show_track_upload
from pages.sections.enso.charts import PHASE_COLOURS, build_phase_tracks_chart
from pages.sections.enso.classify_text import (
    build_contributions_table,
    format_classification,
    format_statistic_name,
    rank_contributions,
)

SOURCES = {"season": Message("Season"), "dates": Message("Dates"), "upload": Message("Upload")}
_CURVE_HALF_WIDTH_SD, _CURVE_POINTS = 3, 200


def build_contributions_chart(classification: PhaseClassification, period_name: str, credit: str) -> Chart:
    """Plot the contribution of each statistic to the mean score. Positive values favour El Niño."""
    contributions = rank_contributions(classification)
    rows = build_series(
        tr("Effect on the mean score"),
        statistic=contributions.index,
        label=[format_statistic_name(statistic) for statistic in contributions.index],
        departure_sd=[classification.mean_anomalies[statistic] for statistic in contributions.index],
        pull=contributions.to_numpy(),
    ).round(4)
    bars = plot_series(rows, "pull", "label", type="bar", orientation="h").with_properties(
        marker_color=np.where(rows["pull"] > 0, theme.WARM, theme.COLD),
        hovertemplate="%{y}: %{x:+.3f}<extra></extra>",
    )
    layout = {"xaxis": {"title": tr("← La Niña · El Niño →"), "nticks": 4}, "yaxis_autorange": "reversed"}
    title = tr("Contribution of each statistic to the mean score: {period}", period=period_name)
    return build_chart([bars], layout, title, credit, 380)


def build_likelihood_chart(classification: PhaseClassification, period_name: str, credit: str) -> Chart:
    """Plot each phase's distribution of the mean score for this storm count, and the observed mean score."""

    def plot_curve(name: str, score: object, density: object, **style: object) -> PlottedSeries:
        rows = build_series(name, mean_score=score, density=density).round(4)
        return plot_series(rows, "mean_score", "density", mode="lines", **style)

    score_sd = classification.model.compute_score_std(len(classification.tracks))
    mean_score = float(classification.scores.mean())
    centres, half_width = classification.model.centres, _CURVE_HALF_WIDTH_SD * score_sd
    min_score = min(centres.min() - half_width, mean_score)
    max_score = max(centres.max() + half_width, mean_score)
    scores = np.linspace(min_score, max_score, _CURVE_POINTS)
    peak_density = 1 / (score_sd * np.sqrt(2 * np.pi))
    series = []
    for phase, centre in zip(PHASES, centres, strict=True):
        density = peak_density * np.exp(-(((scores - centre) / score_sd) ** 2) / 2)
        colour = PHASE_COLOURS[phase]
        style = {"line_color": colour, "fill": "tozeroy", "fillcolor": theme.to_css_rgba(colour, 0.15)}
        series.append(plot_curve(format_phase_name(phase), scores, density, **style))
    line_style = {"color": theme.ANALOG, "width": 3}
    series.append(plot_curve(tr("These storms"), mean_score, [0, peak_density], line=line_style))
    layout = {"xaxis_title": tr("Mean score of the storms"), "yaxis_title": tr("Probability density")}
    title = tr("Distribution of the mean score in each phase: {period}", period=period_name)
    return build_chart(series, layout, title, credit, 380)


def build_storm_phases_chart(classification: PhaseClassification, period_name: str, credit: str) -> Chart:
    """Map the classified tracks, coloured by the phase that each storm's score favours."""
    rows_by_phase = classification.to_table().groupby("leans").indices
    tracks = {
        str(phase): [classification.tracks[row] for row in rows] for phase, rows in rows_by_phase.items()
    }
    return build_phase_tracks_chart(
        tracks, tr("Phase indicated by each storm: {period}", period=period_name), credit
    )


@dataclass(frozen=True)
class Period:
    """The `tracks` to classify, with a `name` for titles and a `code` for file names."""

    name: str
    code: str
    tracks: Sequence[Track]


def show_tab(archive: Archive, enso_index: str) -> None:
    """Show the classification of the selected storms, with its charts and its method."""
    source = view.bind_choice(
        st.sidebar.segmented_control,
        tr("Storms"),
        SOURCES,
        "storms",
        "season",
        format_func=lambda code: str(SOURCES[code]),
        required=True,
    )
    period = _select_period(source, archive)
    if period is None:
        return
    classification = classify_storms(period.tracks, archive, source != "upload", enso_index)
    st.subheader(period.name, anchor=False)
    st.markdown(format_classification(classification))
    with st.container(horizontal=True):
        for phase, probability in classification.probabilities.items():
            st.metric(format_phase_name(phase), format_probability(probability), width="stretch")
    if classification.skipped_count:
        st.caption(
            tr(
                "Storms excluded, with no observed fix in the west Pacific: {count}.",
                count=classification.skipped_count,
            )
        )

    credit = tr(
        "Fitted to {count:,} other storms of {archive}. {episodes}",
        count=classification.training_storm_count,
        archive=archive.credit,
        episodes=format_episodes_credit(enso_index),
    )
    file_suffix = f"{period.code} {enso_index}"
    left, right = st.columns(2)
    with left:
        show_chart(
            build_likelihood_chart(classification, period.name, credit), f"ENSO likelihood {file_suffix}"
        )
    with right:
        show_chart(
            build_contributions_chart(classification, period.name, credit), f"ENSO statistics {file_suffix}"
        )
    st.table(build_contributions_table(classification), hide_index=True)
    st.caption(
        tr(
            "The statistic with the largest contribution is first. “Normal” is the mean for that time of "
            "year, and σ is the standard deviation between single storms. Statistics that the fit gave no "
            "weight are not listed."
        )
    )
    show_chart(build_storm_phases_chart(classification, period.name, credit), f"ENSO storms {file_suffix}")
    show_csv_button(tr("Each storm's score as CSV"), f"ENSO scores {file_suffix}", classification.to_table)

    with show_method_expander():
        st.latex(
            r"s = \sum_j w_j z_j, \qquad "
            r"P_k \propto \mathcal{N}\!\left(\bar s;\ \mu_k,\ \tau^2 + \sigma^2 / n\right)"
        )
        st.markdown(
            tr(
                "Each storm gets a score $s$ from its statistics $z$. These are anomalies from the mean "
                "for that time of year. The mean $\\bar s$ of $n$ storms is compared with the normal "
                "distribution of each phase $k$. The curves narrow as $n$ grows. A phase is named only at "
                "{min_probability:.0%} or more.\n\nThe weights $w$ are fitted again for each classification. "
                "The fit excludes every episode or neutral period in which one of these storms formed. The "
                "Skill page gives the error rates.",
                min_probability=MIN_PHASE_PROBABILITY,
            )
        )


def _select_period(source: str, archive: Archive) -> Period | None:
    """Show the inputs for `source`, and return the selected period, or None until tracks are uploaded."""
    if source == "upload":
        tracks = show_track_upload(tr("Whole tracks of one period, such as a season"), "enso_tracks")
        return Period(tr("Your upload"), "upload", tracks) if tracks else None
    first_season, last_season = int(archive.seasons.min()), int(archive.seasons.max())
    default_season = int(np.clip(session.get_scenario().storm.season, first_season, last_season))
    if source == "season":
        season = view.bind_number(
            st.sidebar.number_input, tr("Season"), first_season, last_season, "season", default_season
        )
        year = np.datetime64(str(season))
        return Period(
            tr("The {year} season", year=season), str(season), find_storms_formed_between(archive, year, year)
        )
    start, end = _select_date_range(
        datetime.date(first_season, 1, 1), datetime.date(last_season, 12, 31), default_season
    )
    period_tracks = find_storms_formed_between(archive, np.datetime64(start), np.datetime64(end))
    return Period(tr("{first} to {last}", first=start, last=end), f"{start} to {end}", period_tracks)


def _select_date_range(
    earliest: datetime.date, latest: datetime.date, default_year: int
) -> list[datetime.date]:
    """Show two date inputs and return their values. The default is July to October of `default_year`."""
    try:
        start, end = map(datetime.date.fromisoformat, (view.get_param("dates") or "").split("|"))
    except ValueError:
        start, end = datetime.date(default_year, 7, 1), datetime.date(default_year, 10, 31)
    days = [min(max(day, earliest), latest) for day in (start, end)]

    def save_date(index: int, selected_date: datetime.date | None) -> None:
        if selected_date is not None:
            days[index] = selected_date
            view.set_param("dates", view.join_url_values(map(str, days)))

    for index, label in enumerate((tr("Formed from (UTC)"), tr("Formed until (UTC)"))):
        widget_arguments = session.bind_value(f"day_{index}", days[index], partial(save_date, index))
        st.sidebar.date_input(
            label, min_value=earliest, max_value=latest, format="YYYY-MM-DD", **widget_arguments
        )
    if days[0] > days[1]:
        raise InputError("The first day is after the last. Change one of them in the sidebar.")
    return days
