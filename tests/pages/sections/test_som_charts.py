from dataclasses import replace

import numpy as np
import pytest

from core.published.inflow_fcc.map_view import MapSettings, build_map_view
from core.som.fcc import SCHEMES, FloodCurve, FloodTiming
from core.workspace.scenario import Scenario
from pages.sections.som.cell_charts import build_cell_fcc_chart, build_cell_tracks_chart
from pages.sections.som.charts import (
    build_som_fcc_chart,
    build_som_tracks_chart,
    build_som_weights_chart,
    build_track_vector_chart,
)
from pages.sections.som.quality import build_cwa_classes_chart, build_stability_chart, build_u_matrix_chart
from pages.sections.som.text import build_flood_table
from tests.charts import assert_table_matches_traces


@pytest.fixture(scope="module")
def map_view(shihmen, soudelor):
    settings = MapSettings(size=5, seed=7, epochs=1, storms="floods", seasons=(1990, 2019))
    return build_map_view(shihmen.model, settings, soudelor)


def test_tp_and_qp_are_nan_for_peak_outside_duration(shihmen):
    """Vera 1986: the flood came two days before the storm entered the zone."""
    curve = FloodCurve(78, ((2101, -47.07, 176.3), (319, -60, 2.7)))
    flood = shihmen.model.floods[0]
    record = replace(flood.record, hourly=True, peak_cms=2509)
    vera = replace(flood, record=record, curve=curve, timing=FloodTiming(-4, 18, -56, 7), qp_cms=2509)
    first, third = (build_flood_table([vera], shihmen.model, scheme).iloc[0] for scheme in (1, 3))
    assert np.isnan([first.tp_h, first.qp_cms]).all()
    assert first.remark == "Its peak of 2,509 m³/s came 43 h before this duration."
    assert (third.tp_h, third.qp_cms, third.td_h, third.remark) == (9, 2509, 63, "")


@pytest.mark.parametrize("scheme", SCHEMES)
def test_curves_without_remark_match_qp_at_tp(shihmen, scheme):
    floods = shihmen.model.floods
    table = build_flood_table(floods, shihmen.model, scheme)
    assert table["qp_cms"].max() <= 8594, "Aere's is the highest peak"
    table = table[table["remark"] == ""]
    assert len(table) > 0.8 * len(floods)
    for index, row in table.iterrows():
        peak_h = np.array([floods[index].timing.get_span_h(scheme)[0] + row.tp_h])
        (inflow_cms,) = floods[index].curve.compute_inflow_cms(peak_h)
        assert inflow_cms == pytest.approx(row.qp_cms, rel=0.2), row.flood


@pytest.mark.slow
def test_som_chart_tables_contain_all_series(map_view, soudelor):
    cell = max(range(25), key=lambda cell: len(map_view.floods[cell]))
    for chart in (
        build_som_tracks_chart(map_view),
        build_som_weights_chart(map_view),
        build_cwa_classes_chart(map_view),
        build_u_matrix_chart(map_view),
        build_stability_chart(map_view),
        build_som_fcc_chart(map_view, 1),
        build_cell_tracks_chart(map_view, cell),
        build_cell_fcc_chart(map_view, cell, 2),
        build_track_vector_chart(map_view.model.grid, soudelor),
    ):
        assert_table_matches_traces(chart)


def test_tile_tables_hold_unscaled_values(map_view, archive):
    tracks = build_som_tracks_chart(map_view).table
    herb, plotted = archive.find("Herb 1996"), tracks[tracks["storm"] == "Herb 1996"]
    assert set(plotted["cell"]) == {map_view.track_map.members[herb.storm_id] + 1}
    order = herb.lon.argsort()
    np.testing.assert_allclose(
        plotted["lat"], np.interp(plotted["lon"], herb.lon[order], herb.lat[order]), atol=0.3
    )
    weights = build_som_weights_chart(map_view).table
    np.testing.assert_array_equal(weights["weight"], map_view.track_map.weights.ravel())
    volume_fractions = build_som_fcc_chart(map_view, 3).table.groupby(["cell", "storm"])["volume_share"]
    assert set(volume_fractions.first()) == {0} and set(volume_fractions.last()) == {1}


def test_tracks_chart_excludes_record_of_forecast_storm(shihmen, soudelor):
    track = Scenario(soudelor, at=np.datetime64("2015-08-06T00")).forcing_track.track
    table = build_som_tracks_chart(build_map_view(shihmen.model, MapSettings(), track)).table
    assert set(table.loc[table["storm"] == soudelor.label, "series"]) == {soudelor.label}
