import io
import sys

import pandas as pd
import pytest

from core.cli.main import main
from core.paths import ROOT, get_data_directory
from core.reservoir.reservoir import load_bundled_reservoir
from core.threads import limit_blas_threads
from core.tracks.embedded import load_embedded_archive
from tests.local_server import redirect_feeds, start_server

limit_blas_threads()


@pytest.fixture(scope="session")
def archive():
    return load_embedded_archive()


@pytest.fixture(scope="session")
def soudelor(archive):
    return archive.find("Soudelor 2015")


@pytest.fixture(scope="session")
def shihmen():
    return load_bundled_reservoir()


@pytest.fixture(scope="session")
def records():
    """The data directory. Skips the test if the real records are missing."""
    directory = get_data_directory()
    if not all((directory / name).is_dir() for name in ("cma", "shihmen")):
        pytest.skip("needs the real records in TYPHOONFLOW_DATA")
    return directory


@pytest.fixture(scope="session")
def samples():
    directory = ROOT.parent / "shared" / "samples"
    if not directory.is_dir():
        pytest.skip("needs the agencies' sample files, which may not be redistributed")
    return directory


@pytest.fixture(scope="session", autouse=True)
def isolated_user_store(tmp_path_factory):
    """A temporary user store, so that tests do not write to the developer's store."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TYPHOONFLOW_KEPT", str(tmp_path_factory.mktemp("kept")))
        yield


@pytest.fixture(scope="session", autouse=True)
def redirected_feeds():
    """A local server in place of every feed, so that no test or subprocess contacts a real service."""
    with pytest.MonkeyPatch.context() as patch, start_server() as server:
        redirect_feeds(patch, server)
        yield


@pytest.fixture(autouse=True)
def main_module_restored(monkeypatch):
    """Restore `__main__`: AppTest replaces it with the page script, which a spawned process would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture
def no_records(monkeypatch, tmp_path):
    """An empty, writable data directory."""
    monkeypatch.setenv("TYPHOONFLOW_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def cli(capsys):
    """A function that runs a command, asserts exit code 0, and returns the output table."""

    def run_command(*arguments):
        exit_code = main([str(word) for word in arguments])
        output = capsys.readouterr()
        assert exit_code == 0, output.err
        return pd.read_csv(io.StringIO(output.out))

    return run_command


@pytest.fixture
def cli_error(capsys):
    """A function that runs a command, asserts exit code 2, and returns stderr."""

    def run_command(*arguments):
        assert main([str(word) for word in arguments]) == 2
        return capsys.readouterr().err

    return run_command
