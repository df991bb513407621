from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from core.enso.episodes import (
    EL_NINO,
    ENSO_INDICES,
    LA_NINA,
    NEUTRAL,
    RELATIVE_ONI,
    get_episodes_path,
    get_phases,
    load_episodes,
)
from core.enso.groups import (
    find_storms_formed_between,
    is_warm,
    list_episode_groups,
    list_published_groups,
    split_into_parts,
)
from core.enso.oni import SEASONS, build_episode_table, classify_seasons
from core.paths import get_data_directory


def make_monthly_series(values):
    return pd.Series(values, pd.period_range("2000-01", periods=len(values), freq="M"))


def make_oni_text(values):
    rows = (f"  {SEASONS[i % 12]} {2000 + i // 12}  27.00  {value}" for i, value in enumerate(values))
    return "\n".join([" SEAS  YR   TOTAL   ANOM", *rows])


def test_classify_seasons_rounds_before_thresholding():
    assert list(classify_seasons([1, 0.2, -1])) == [EL_NINO, NEUTRAL, LA_NINA]
    assert list(classify_seasons([0.45, 0.44, -0.44, -0.45])) == [EL_NINO, NEUTRAL, NEUTRAL, LA_NINA]


@pytest.mark.parametrize(("sign", "phase"), [(1, EL_NINO), (-1, LA_NINA)])
def test_episode_requires_five_consecutive_seasons(sign, phase):
    four_seasons = make_monthly_series(sign * np.array([0, 1, 1, 1, 1, 0]))
    assert list(build_episode_table(four_seasons)["phase"]) == [NEUTRAL]
    table = build_episode_table(make_monthly_series(sign * np.array([0, 1, 1, 1.5, 1, 1, 0])))
    assert list(table["phase"]) == [NEUTRAL, phase, NEUTRAL]
    assert list(table.iloc[1]) == [phase, "2000-02", "2000-06", 1.5 * sign]


def test_episode_table_omits_short_trailing_run():
    assert list(build_episode_table(make_monthly_series([0, 0, 0, 1, 1]))["last_month"]) == ["2000-03"]


def test_phases_change_at_month_boundaries():
    # NOAA's table has the 1997-98 El Niño from AMJ 1997 to AMJ 1998, and La Niña from JJA 1998.
    expected = {
        "1949-12-31T23:59": "Unknown",
        "1997-04-30T23:59": NEUTRAL,
        "1997-05-01T00:00": EL_NINO,
        "1998-05-31T23:59": EL_NINO,
        "1998-07-01T00:00": LA_NINA,
        "2100-01-01T00:00": "Unknown",
    }
    assert list(get_phases(np.array(list(expected), "datetime64[s]"))) == list(expected.values())


@pytest.mark.parametrize("enso_index", ENSO_INDICES)
def test_calendar_is_contiguous_with_unique_labels(enso_index, archive):
    assert len(load_episodes(enso_index)) > 80
    for earlier, later in pairwise(load_episodes(enso_index)):
        assert earlier.last_month + np.timedelta64(1, "M") == later.first_month
    labels = [group.label for group in list_episode_groups(archive, enso_index)]
    assert len(set(labels)) == len(labels) >= 24


def test_relative_oni_phases_differ_from_oni():
    # In NOAA's file it stays at -0.45 or below from MJJ 2024 to AMJ 2025, and at -0.57 in MJJ 2021.
    times = np.array(["2024-10-01", "2021-06-15", "1997-10-01"], "datetime64[s]")
    assert list(get_phases(times, RELATIVE_ONI)) == [LA_NINA, LA_NINA, EL_NINO]
    assert list(get_phases(times)) == [NEUTRAL, NEUTRAL, EL_NINO]


def test_fit_enso_roni_option_reads_roni_and_rejects_oni(cli, cli_error, tmp_path):
    text, file = make_oni_text([0] * 3 + [0.9] * 5), tmp_path / "RONI.ascii.txt"
    file.write_text(text.replace("TOTAL", "").replace("27.00", ""))
    assert list(cli("fit", "enso", "--roni", file)["peak_roni"].dropna()) == [0.9]
    file.write_text(text)
    assert "holds the ONI" in cli_error("fit", "enso", "--roni", file)


def test_fit_enso_reproduces_bundled_table(cli):
    if not (get_data_directory() / "oni").is_dir():
        pytest.skip("needs the ONI in TYPHOONFLOW_DATA")
    pd.testing.assert_frame_equal(cli("fit", "enso"), pd.read_csv(get_episodes_path()))


def test_fit_enso_reads_custom_file(cli, tmp_path):
    (tmp_path / "oni.txt").write_text(make_oni_text([0] * 10 + [-0.8] * 5))
    table = cli("fit", "enso", "--oni", tmp_path / "oni.txt")
    assert list(table.iloc[1]) == [LA_NINA, "2000-11", "2001-03", -0.8]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a,b\n1,2",
        make_oni_text([]),
        make_oni_text([0, 0, "x", 0, 0]),
        make_oni_text([0] * 9).replace("MAM", "FMA"),
        make_oni_text([0, 0, -99.9, 0, 0]),
    ],
    ids=["empty", "other columns", "no rows", "non-numeric", "repeated season", "missing-data code"],
)
def test_fit_enso_rejects_malformed_files(cli_error, tmp_path, text):
    (tmp_path / "oni.txt").write_text(text)
    assert "Use NOAA's oni.ascii.txt" in cli_error("fit", "enso", "--oni", tmp_path / "oni.txt")


def test_fit_enso_without_records_suggests_download(cli_error, no_records):
    assert "data download oni" in cli_error("fit", "enso")


def test_published_groups_split_into_sixty_parts(archive):
    groups = list_published_groups(archive)
    assert (len(list_episode_groups(archive)), len(groups), is_warm(groups).sum()) == (24, 12, 7)
    parts = split_into_parts(groups)
    assert len(parts) == 60
    expected_tracks = [track for group in groups for track in group.tracks]
    assert [track for part in parts for track in part.tracks] == expected_tracks


def test_find_storms_formed_between_includes_last_day(archive, soudelor):
    day = soudelor.time[0].astype("datetime64[D]")
    assert soudelor in find_storms_formed_between(archive, day, day)
    assert soudelor not in find_storms_formed_between(
        archive, day - np.timedelta64(9, "D"), day - np.timedelta64(1, "D")
    )
