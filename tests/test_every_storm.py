import random

import pytest

from core.io.archives import load_archive
from tests.every_storm import check_storm

SAMPLE_SIZE = 25


@pytest.mark.slow
@pytest.mark.parametrize("archive_key", ["embedded", "cma"])
def test_sampled_storms_pass_end_to_end_checks(request, shihmen, archive_key):
    if archive_key == "cma":
        request.getfixturevalue("records")
    archive = load_archive(archive_key)
    for track in random.Random(0).sample(archive.tracks, SAMPLE_SIZE):
        check_storm(track, archive, shihmen.model)
