import numpy as np
import pytest

from core.enso.classification import classify_storms
from core.enso.episodes import EL_NINO, LA_NINA, ONI
from core.enso.groups import is_warm, list_published_groups, split_into_parts
from core.enso.phase_comparison import (
    compute_flood_percent,
    compute_mean_storm_counts,
    count_storms_near_taiwan,
)
from core.enso.statistics import STATISTICS
from core.published.enso_triplots.isomap import compute_isomap
from core.published.enso_triplots.markov import compute_markov_distances, compute_motion_changes
from core.published.enso_triplots.ssvm import fit_ssvm
from core.published.enso_triplots.triplot import count_boxes
from core.reservoir.reservoir import load_reservoir
from core.scores import load_bundled_scores
from pages.sections.enso import charts, classify, paper_charts
from pages.sections.enso.classify_text import format_statistic_name
from tests.charts import assert_table_matches_traces


@pytest.fixture(scope="module")
def groups(archive):
    return list_published_groups(archive)


def test_phase_chart_tables_contain_all_series(archive, groups):
    tracks = {group.episode.phase: group.tracks for group in groups}
    floods = compute_flood_percent(load_reservoir().model.recorded.values())
    for chart in (
        charts.build_episode_timeline_chart(groups, groups[:1], ONI),
        *(
            build_chart(tracks, "two", "credit")
            for build_chart in (
                charts.build_density_chart,
                charts.build_genesis_chart,
                charts.build_episode_tracks_chart,
            )
        ),
        charts.build_storms_per_season_chart(
            compute_mean_storm_counts(count_storms_near_taiwan(archive)), 300, "credit"
        ),
        charts.build_flood_percent_chart(floods, "Shihmen", 800, "credit"),
    ):
        assert_table_matches_traces(chart)


def test_classification_chart_tables_contain_all_series(archive, groups):
    classification = classify_storms(groups[0].tracks, archive, complete=True)
    for build_chart in (
        classify.build_contributions_chart,
        classify.build_likelihood_chart,
        classify.build_storm_phases_chart,
    ):
        assert_table_matches_traces(build_chart(classification, "1982", "credit"))


def test_statistic_names_are_unique():
    assert len({format_statistic_name(statistic) for statistic in STATISTICS}) == len(STATISTICS)


@pytest.mark.slow
def test_published_method_chart_tables_contain_all_series(groups):
    rng, parts = np.random.default_rng(0), split_into_parts(groups)
    counts = count_boxes([rng.random((200, 2)) for _ in groups])
    distances = compute_markov_distances([compute_motion_changes(part.tracks) for part in parts])
    points = compute_isomap(distances, 4).coordinates
    errors = load_bundled_scores("enso").query("metric == 'error'").pivot_table("value", "method", "case")
    for chart in (
        paper_charts.build_triplot_chart(counts, groups, 0, 1, "credit"),
        paper_charts.build_self_plot_fits_chart(counts, groups, {0, 1}, "credit"),
        paper_charts.build_isomap_chart(
            points, parts, 2, fit_ssvm(points[:, :2], is_warm(parts)), "k = 4", "credit"
        ),
        paper_charts.build_isomap_chart(points, parts, 3, None, "k = 4", "credit"),
        paper_charts.build_distance_matrix_chart(distances, parts, "Markov", "credit"),
        paper_charts.build_motion_changes_chart(
            {EL_NINO: rng.normal(size=99), LA_NINA: np.zeros(9)}, "pace", "credit"
        ),
        paper_charts.build_published_errors_chart(errors, "triplot_k", "k", "Table 1"),
    ):
        assert_table_matches_traces(chart)
