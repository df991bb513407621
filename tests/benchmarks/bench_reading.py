"""Reading large track files. `python -m tests.benchmarks.bench_reading` also prints peak memory."""

import csv
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from core.paths import ROOT
from core.reporting.exports.tables import encode_csv
from core.tracks.embedded import load_embedded_archive
from core.tracks.table import build_fix_table, build_track_export_table

CMA_FIX_COUNT = 73_371
IBTRACS_COLUMN_COUNT = 174
TRACK_READER = {
    "imports": (
        "from core.io.tables.files import read_file_bytes; from core.io.tracks.reader import read_tracks"
    ),
    "statement": "read_tracks(read_file_bytes(path))",
}
PANDAS_READER = {
    "imports": "import pandas, warnings; warnings.simplefilter('ignore')",
    "statement": "pandas.read_csv(path)",
}
# Each read runs in a new process, to isolate its peak memory. Measuring the peak requires Linux.
MEASUREMENT_SCRIPT = """
import pathlib, re, sys, time
{imports}
path, start = pathlib.Path(sys.argv[1]), time.process_time()
{statement}
seconds, status = time.process_time() - start, pathlib.Path("/proc/self/status")
peak_kb = re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1] if status.exists() else "nan"
print(seconds, float(peak_kb) / 1024)
"""


def replicate_tracks(fix_count):
    """Repeat the embedded tracks under new ids, up to `fix_count` fixes in total."""
    tracks = load_embedded_archive().tracks
    copy_count = fix_count // sum(map(len, tracks)) + 1
    copies = [
        replace(track, storm_id=f"{track.storm_id}-{copy_index}")
        for copy_index in range(copy_count)
        for track in tracks
    ]
    return copies[: np.searchsorted(np.cumsum([len(track) for track in copies]), fix_count)]


def build_ibtracs_text():
    """Build 100 MB of IBTrACS CSV: a row of units, spaces for missing values, and most columns blank."""
    fixes = build_fix_table(replicate_tracks(240_000))
    knots = (fixes["wind_ms"] * 3600 / 1852).round().astype("Int64")
    table = {
        "SID": fixes["storm_id"],
        "BASIN": "WP",
        "NAME": fixes["name"].str.upper(),
        "ISO_TIME": fixes["time"],
        "LAT": fixes["lat"],
        "LON": fixes["lon"],
        "WMO_WIND": knots,
        "WMO_PRES": fixes["pressure_hpa"].astype("Int64"),
        "WMO_AGENCY": "tokyo",
    }
    for agency in ("USA", "TOKYO", "CMA", "HKO"):
        table |= {f"{agency}_{quantity}": table[f"WMO_{quantity}"] for quantity in ("WIND", "PRES")}
        table |= {f"{agency}_{quantity}": table[quantity] for quantity in ("LAT", "LON")}
    header, *rows = pd.DataFrame(table).to_csv(index=False, na_rep=" ").splitlines()
    blank_column_count = IBTRACS_COLUMN_COUNT - len(table)
    header += "".join(f",OTHER_{index}" for index in range(blank_column_count))
    units = " , , , ,degrees_north,degrees_east,kts,mb" + ", " * (IBTRACS_COLUMN_COUNT - 8)
    text = "\n".join([header, units, *(row + ", " * blank_column_count for row in rows)])
    return text[: text.rindex("\n", 0, 100_000_000) + 1]


def build_cma_text(fix_count):
    lines = []
    for serial, track in enumerate(replicate_tracks(fix_count)):
        lines.append(
            f"66666 0000 {len(track):4} {serial % 9999:04} 0000 0 6 {track.name or '(nameless)'} 20300101"
        )
        timestamps = pd.DatetimeIndex(track.time).strftime("%Y%m%d%H")
        rows = zip(timestamps, track.lat, track.lon, np.nan_to_num(track.pressure_hpa), strict=True)
        lines += [
            f"{timestamp} 1 {lat * 10:3.0f} {lon * 10:4.0f} {pressure_hpa:4.0f}      20"
            for timestamp, lat, lon, pressure_hpa in rows
        ]
    return "\n".join(lines)


def build_csv_text(fix_count):
    return encode_csv(build_track_export_table(replicate_tracks(fix_count)))


def measure_readers(text, *readers):
    """Return each reader's minimum CPU seconds and minimum peak MB over three runs."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "tracks"
        path.write_text(text, "utf-8")
        commands = [[sys.executable, "-c", MEASUREMENT_SCRIPT.format(**reader), path] for reader in readers]
        runs = [
            [subprocess.check_output(command, cwd=ROOT, text=True).split() for command in commands]
            for _ in range(3)
        ]
    return np.array(runs, dtype=float).min(axis=0)


def run_comparisons():
    """Yield (task, baseline, usage, baseline usage). A usage is (CPU seconds, peak MB)."""
    yield (
        "Reading a 100 MB IBTrACS CSV",
        "pandas.read_csv",
        *measure_readers(build_ibtracs_text(), TRACK_READER, PANDAS_READER),
    )
    for name, build_text in (("CMA text", build_cma_text), ("CSV", build_csv_text)):
        large, small = (
            measure_readers(build_text(factor * CMA_FIX_COUNT), TRACK_READER)[0] for factor in (10, 1)
        )
        yield f"Reading ten times the CMA archive's fixes as {name}", "once the archive", large, small
    fixes = build_track_export_table(replicate_tracks(3 * CMA_FIX_COUNT))
    quoted, unquoted = (
        measure_readers(fixes.to_csv(index=False, quoting=quoting), TRACK_READER)[0]
        for quoting in (csv.QUOTE_ALL, csv.QUOTE_MINIMAL)
    )
    yield "Reading a CSV with every cell quoted", "without quotes", quoted, unquoted


def run_benchmarks():
    for task, baseline, (measured_s, _), (baseline_s, _) in run_comparisons():
        yield task, baseline, measured_s, baseline_s


def format_usage(seconds, peak_mb):
    return f"{seconds:.2f} s, {peak_mb:.0f} MB"


if __name__ == "__main__":
    for task, baseline, usage, baseline_usage in run_comparisons():
        print(f"{task}: {format_usage(*usage)}; {baseline}: {format_usage(*baseline_usage)}")
