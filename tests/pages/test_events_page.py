"""The Past events and Compare storms pages."""

import pytest

FORECAST_PARAMS = {"storm": "1513", "mode": "forecast", "at": "2015-08-06T06:00"}


def get_event_table(page):
    return page.dataframe[0].value


def test_event_filters_work_without_records(open_page, no_records):
    all_events = get_event_table(open_page("events"))
    assert len(all_events) > 700
    assert all_events["label"].iloc[0].startswith("Aere 2004")
    filtered_events = get_event_table(
        open_page("events", within="100", months="7|8", classes="2", floods="true")
    )
    expected = all_events.query("closest_km <= 100 and cwa_class == '2' and outcome == 'Flood'")
    assert (
        filtered_events["label"].tolist()
        == expected.loc[expected["date"].dt.month.isin([7, 8]), "label"].tolist()
    )
    assert "Herb 1996 賀伯" in filtered_events["label"].tolist()
    assert set(get_event_table(open_page("events", cells="9"))["som_cell"]) == {9}
    assert "No storm passes" in open_page("events", within="0").info[0].value


@pytest.mark.slow
def test_forecast_mode_hides_selected_storm_until_revealed(open_page):
    def get_soudelor_visibility(**query):
        is_listed = get_event_table(open_page("events", **query))["label"].str.contains("Soudelor 2015").any()
        chart = open_page("events", view="frequency", **query).get("plotly_chart")[0]
        return is_listed, "Soudelor 2015" in chart.proto.spec

    assert get_soudelor_visibility(**FORECAST_PARAMS) == (False, False)
    assert get_soudelor_visibility(**FORECAST_PARAMS, reveal="true") == (True, True)


def test_compare_page_excludes_best_track_of_uploaded_storm(open_page, no_records, soudelor):
    upload = soudelor.take(slice(0, 30))
    page = open_page("compare", upload, upload.time[-1], mode="forecast", **{"with": soudelor.storm_id})
    assert len(page.table[0].value) == 1
    assert any("is excluded" in caption.value for caption in page.caption)


@pytest.mark.slow
def test_compare_page_accepts_legacy_link_and_empty_selection(open_page, no_records, archive):
    page = open_page("compare", **{"with": ["Herb 1996 賀伯 · 9609", "Megi 2016 梅姬 · 1617"]})
    assert page.table[0].value["Storm"].tolist() == ["Soudelor 2015", "Herb 1996", "Megi 2016"]
    assert page.multiselect(key="with").value == [
        archive.find(number).storm_id for number in ("9609", "1617")
    ]
    assert len(page.multiselect(key="with").set_value([]).run().table[0].value) == 1
