import pytest

from core.cli.main import main
from tests.workspace.inputs import READINGS_FILE, TRACK_FILE


@pytest.fixture
def run_watch(capsys):
    """A function that runs a `watch` command, asserts success, and returns its stdout and stderr."""

    def run_command(*arguments):
        exit_code = main(["watch", *map(str, arguments)])
        captured = capsys.readouterr()
        assert exit_code == 0, captured.err
        return captured.out + captured.err

    return run_command


@pytest.fixture
def event_path(run_watch, tmp_path):
    run_watch("add", tmp_path / "testa.tfevent", TRACK_FILE, READINGS_FILE)
    return tmp_path / "testa.tfevent"


@pytest.fixture
def write_file(tmp_path):
    def write_bytes(name, data):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write_bytes
