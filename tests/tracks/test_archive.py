import pytest

from core.errors import InputError
from tests.storms import HERB_QUERIES


def test_embedded_archive_is_complete_with_unique_labels(archive):
    assert len({track.label for track in archive.tracks}) == len(archive) == 1446
    assert (archive.seasons.min(), archive.seasons.max()) == (1980, 2024)


@pytest.mark.parametrize(
    "query", ["Soudelor 2015", " soudelor2015", "2015 SOUDELOR", "蘇迪勒 2015", "1513", "2015211N13162"]
)
def test_find_accepts_name_number_or_id(archive, soudelor, query):
    assert archive.find(query) is soudelor


@pytest.mark.parametrize(
    ("query", "number", "name_zh"),
    [
        ("Herb", "9609", "賀伯"),
        ("CHANHOM 2015", "1509", "昌鴻"),
        ("Hinnamnor", "2211", "軒嵐諾"),
        ("Carmen 1983", "8307", ""),
    ],
)
def test_find_returns_track_with_number_and_chinese_name(archive, query, number, name_zh):
    track = archive.find(query)
    assert (track.number, track.name_zh) == (number, name_zh)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("Soudelor", "matches 3 storms"),
        ("Soudelor 2016", "Soudelor 2015"),
        ("Sodelor 2015", "Soudelor 2015"),
        ("", "Give a name"),
    ],
)
def test_find_rejects_ambiguous_or_unknown_query(archive, query, message):
    with pytest.raises(InputError, match=message):
        archive.find(query)


@pytest.mark.parametrize(
    "query", [*HERB_QUERIES, "1996年強烈颱風賀伯", "賀伯 (HERB)", "Herb 1996 賀伯 · 9609"]
)
def test_find_ignores_storm_type_words_and_punctuation(archive, query):
    assert archive.find(query).number == "9609"


@pytest.mark.parametrize("query", HERB_QUERIES)
def test_caption_contains_query_as_subsequence(archive, query):
    letters = iter(archive.find("Herb").caption.casefold())
    assert all(letter in letters for letter in query.casefold())


def test_find_accepts_caption(archive):
    unnamed_track = next(track for track in archive.tracks if not track.name)
    for track in (unnamed_track, archive.find("Herb")):
        assert archive.find(track.caption) is track
