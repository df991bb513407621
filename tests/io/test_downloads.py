from types import SimpleNamespace

import pytest

from core.cli.main import main
from core.errors import InputError, MissingRecordsError
from core.io import downloads
from core.io.archives import load_archive
from core.io.datasets import DATASETS, format_dataset_status, load_source_files
from tests.io.tracks.files import CMA, make_zip
from tests.local_server import STALL, pin_files, run_local_server

FIRST_FILE, SECOND_FILE = "cma/CH2030BST.txt", "cma/CH2031BST.txt"
FILES = {FIRST_FILE: CMA.encode(), SECOND_FILE: CMA.replace("2030", "2031").replace("2029", "2030").encode()}


@pytest.fixture
def mirror(monkeypatch, no_records):
    with run_local_server(monkeypatch) as server:
        pin_files(monkeypatch, server, FILES)
        yield server


def read_directory_files(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file()
    }


def ignore_progress(*_):
    pass


def test_download_reports_progress_and_installs_dataset(mirror, no_records):
    assert format_dataset_status("cma") == "absent"
    progress_updates = []
    downloads.download_dataset("cma", lambda *update: progress_updates.append(update))
    assert progress_updates == [(0, FIRST_FILE), (0.5, SECOND_FILE)]
    assert read_directory_files(no_records) == FILES
    assert format_dataset_status("cma") == "ready"
    assert len(load_archive("cma")) == 8


def test_download_fetches_only_missing_or_altered_files(mirror, no_records):
    assert main(["data", "download", "cma"]) == 0
    (no_records / SECOND_FILE).write_text("corrupt")
    assert format_dataset_status("cma") == "1 of 2 files altered"
    assert main(["data", "download", "cma"]) == 0
    assert [path for path, _ in mirror.requests] == [f"/{FIRST_FILE}", f"/{SECOND_FILE}", f"/{SECOND_FILE}"]
    assert read_directory_files(no_records) == FILES


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ((404, b""), "answered 404"),
        ((200, b"something else"), "pinned hash"),
        ((200, FILES[SECOND_FILE][:50], {"Content-Length": len(FILES[SECOND_FILE])}), "connection failed"),
        ((429, b"", {"Retry-After": 3600}), "wait of 60 minutes"),
        ((429, b"", {"Retry-After": 0}), "answered 429"),
        (STALL, "timed out"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_failed_download_stages_verified_files_and_resumes(
    mirror, no_records, monkeypatch, response, message
):
    monkeypatch.setattr(downloads, "DOWNLOAD_TIMEOUT_S", 0.5 if response is STALL else 30)
    mirror.responses[f"/{SECOND_FILE}"] = response
    with pytest.raises(InputError, match=message):
        downloads.download_dataset("cma", ignore_progress)
    assert list(read_directory_files(no_records).values()) == [FILES[FIRST_FILE]]
    assert format_dataset_status("cma") == "1 of 2 files absent"
    assert not (no_records / FIRST_FILE).exists()
    mirror.responses[f"/{SECOND_FILE}"] = (200, FILES[SECOND_FILE])
    downloads.download_dataset("cma", ignore_progress)
    assert read_directory_files(no_records) == FILES
    assert [path for path, _ in mirror.requests].count(f"/{FIRST_FILE}") == 1


def test_download_honours_retry_after(mirror, no_records, monkeypatch):
    delays_s = []

    def record_delay(seconds):
        delays_s.append(seconds)
        mirror.responses[f"/{SECOND_FILE}"] = (200, FILES[SECOND_FILE])

    monkeypatch.setattr(downloads, "time", SimpleNamespace(sleep=record_delay))
    mirror.responses[f"/{SECOND_FILE}"] = (429, b"", {"Retry-After": 42})
    downloads.download_dataset("cma", ignore_progress)
    assert (delays_s, read_directory_files(no_records)) == ([42], FILES)


def test_load_archive_rejects_incomplete_or_altered_dataset(mirror, no_records):
    downloads.add_pinned_files([("one", FILES[FIRST_FILE])])
    with pytest.raises(MissingRecordsError, match=r"incomplete or damaged \(1 of 2 files absent"):
        load_archive("cma")
    (no_records / SECOND_FILE).write_bytes(FILES[SECOND_FILE][:200])
    with pytest.raises(MissingRecordsError, match="1 of 2 files altered"):
        load_archive("cma")


def test_add_pinned_files_stages_files_until_dataset_is_complete(mirror, no_records):
    downloads.add_pinned_files([("one", FILES[FIRST_FILE])], complete_sets_only=True)
    assert not (no_records / "cma").exists()
    downloads.add_pinned_files([("two", FILES[SECOND_FILE])], complete_sets_only=True)
    assert read_directory_files(no_records) == FILES


def test_download_command_reports_unwritable_directory_and_unknown_dataset(mirror, no_records, cli_error):
    no_records.write_text("a regular file at the data directory's path")
    assert "TYPHOONFLOW_DATA" in cli_error("data", "download", "cma")
    assert "Unknown data set" in cli_error("data", "download", "unknown")


def test_add_pinned_files_identifies_files_by_hash(mirror, no_records, tmp_path, cli_error):
    (tmp_path / "renamed.txt").write_bytes(FILES[FIRST_FILE])
    assert main(["data", "add", str(tmp_path / "renamed.txt")]) == 0
    assert format_dataset_status("cma") == "1 of 2 files absent"
    bundle = make_zip({"../odd name": FILES[SECOND_FILE], "notes.txt": "hello"})
    assert downloads.add_pinned_files([("all.zip", bundle)]) == ([SECOND_FILE], ["notes.txt"])
    (tmp_path / "CH2030BST.txt").write_text("edited")
    assert "matches no pinned" in cli_error("data", "add", tmp_path / "CH2030BST.txt")
    assert read_directory_files(no_records) == FILES


def test_data_command_lists_owner_terms_and_status(cli, no_records):
    table = cli("data").set_index("dataset")
    assert set(table.index) == {source.file.split("/")[0] for source in load_source_files()}
    assert table[["owner", "terms", "period"]].notna().all(axis=None)
    assert set(table["state"]) == {"absent"}
    assert len(cli("data", "files", "cma")) == 2024 - 1949 + 1


@pytest.mark.usefixtures("records")
def test_pinned_hashes_match_real_records():
    assert {format_dataset_status(dataset) for dataset in DATASETS} <= {"ready", "absent"}
    assert format_dataset_status("cma") == "ready"
