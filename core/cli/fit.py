"""The `fit` commands, which rebuild the inflow model, the track forecast and the ENSO episodes."""

import argparse
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from threadpoolctl import threadpool_limits

from ..enso.episodes import ONI, RELATIVE_ONI, get_episodes_path
from ..enso.oni import build_episode_table, read_oni
from ..errors import InputError, MissingRecordsError
from ..folds import FOLD_COUNT
from ..io.archives import ARCHIVE_KEYS, load_archive
from ..io.gauges.site_records import find_gauge_files, load_records
from ..language import tr
from ..paths import ASSETS, get_data_directory
from ..reporting.exports.tables import encode_csv
from ..reservoir.description import read_description
from ..reservoir.reservoir import (
    BUNDLED_RESERVOIR_KEY,
    Reservoir,
    ensure_writable_directory,
    load_reservoir,
    save_reservoir,
)
from ..track_forecast.fitting import DEFAULT_EPOCHS, exclude_fold, fit_track_model
from ..track_forecast.model import BUNDLED_MODEL_DIRECTORY, get_model_path, require_pytorch, save_model
from ..verify.parallel import configure_workers, map_parallel
from .options.common import add_training_options
from .output import print_parse_report, print_stderr, print_table

if TYPE_CHECKING:  # `verify.fitting` imports numba and SciPy, which only `fit reservoir` needs.
    from ..verify.fitting import FitProgress


def add_reservoir_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `fit reservoir`."""
    parser.add_argument("file", nargs="?", type=Path, help="the reservoir's TOML file (default: Shihmen's)")
    parser.add_argument("--output", type=Path, help="the directory for the model (default: DATA/reservoirs)")


def fit_reservoir_model(args: argparse.Namespace) -> None:
    """Fit and save the model, and print its scores beside those of the model that it replaces."""
    from ..verify.fitting import fit_reservoir
    from ..workspace.watch.records import list_saved_watch_files, merge_saved_readings

    threadpool_limits(1, "blas")  # SciPy loads its own BLAS, after `main` has limited NumPy's.
    file = args.file or ASSETS / "reservoirs" / f"{BUNDLED_RESERVOIR_KEY}.toml"
    description = read_description(file)
    site, description_directory = description.site, file.resolve().parent
    if args.file is None and not find_gauge_files(site.gauges[0], [get_data_directory()]):
        raise MissingRecordsError(BUNDLED_RESERVOIR_KEY)
    output_directory = ensure_writable_directory(args.output or get_data_directory() / "reservoirs")
    records = load_records(
        site,
        [description_directory, get_data_directory()],
        lambda path, report: print_parse_report(report, f"Read {path.name}"),
    )
    if watch_files := list_saved_watch_files(site.name):
        print_stderr(f"Also reading the saved watches: {', '.join(file.stem for file in watch_files)}.")
        records = merge_saved_readings(records, watch_files)
    has_local_records = any(find_gauge_files(source, [description_directory]) for source in site.gauges)
    records_directory = str(description_directory) if has_local_records else None
    reservoir = fit_reservoir(description, records, records_directory, _print_stage)

    table = _get_summary_scores(reservoir)
    with suppress(InputError):
        previous_scores = _get_summary_scores(load_reservoir(site.name))
        table = table.merge(previous_scores.rename(columns={"value": "value_before"}), how="left")
    print_stderr(f"Wrote {save_reservoir(reservoir, output_directory)}.")
    print_table(table)


def add_tracks_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `fit tracks`."""
    parser.add_argument(
        "--archives",
        nargs="+",
        choices=ARCHIVE_KEYS,
        default=["cma", "embedded"],
        help="the tracks to learn from (default: cma embedded)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=BUNDLED_MODEL_DIRECTORY,
        metavar="DIRECTORY",
        help="default: replace the fits in use",
    )
    add_training_options(parser, DEFAULT_EPOCHS)


def fit_track_models(args: argparse.Namespace) -> None:
    """Fit a model for each fold and one on all tracks, and save them in `--out`."""
    require_pytorch()
    tracks = [track for key in args.archives for track in load_archive(key).tracks]
    training_sets = [exclude_fold(tracks, fold) for fold in range(FOLD_COUNT)] + [tracks]
    paths = [get_model_path(args.out, fit_index) for fit_index in range(len(training_sets))]
    # The old files are replaced only after all the new ones are written.
    with (
        _create_staging_directory(args.out) as staging_directory,
        configure_workers(args.processes, args.cluster),
    ):
        print_stderr(
            tr(
                "Making {fits} fits from {tracks:,} tracks. Each takes a minute or two.",
                fits=len(paths),
                tracks=len(tracks),
            )
        )
        models = map_parallel(
            fit_track_model, [(training_set, args.epochs) for training_set in training_sets]
        )
        for path, model in zip(paths, models, strict=True):
            save_model(model, Path(staging_directory, path.name))
            print_stderr(tr("Fitted {name}", name=path.stem))
        for path in paths:
            Path(staging_directory, path.name).replace(path)
    print_table(pd.DataFrame({"file": map(str, paths), "tracks": map(len, training_sets)}))


def add_enso_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `fit enso`."""
    files = parser.add_mutually_exclusive_group()
    files.add_argument(
        "--oni", type=Path, help="NOAA's oni.ascii.txt (default: the one in the data directory)"
    )
    files.add_argument("--roni", type=Path, help="NOAA's RONI.ascii.txt, for the Relative ONI's episodes")
    parser.add_argument("--save", action="store_true", help="also replace that index's bundled table")


def fit_enso_episodes(args: argparse.Namespace) -> None:
    """Print the episode table, and with `--save` overwrite the bundled one."""
    index, file = (RELATIVE_ONI, args.roni) if args.roni else (ONI, args.oni or _find_oni_file())
    table = build_episode_table(read_oni(file, index), index)
    print_table(table)
    if not args.save:
        return
    bundled_path = get_episodes_path(index)
    try:
        bundled_path.write_bytes(encode_csv(table).encode())
    except OSError as error:
        raise InputError(
            "Cannot write {file}: {cause}. Use a checkout that you can write to.",
            file=bundled_path,
            cause=error.strerror,
        ) from None
    print_stderr(tr("Saved {file}", file=bundled_path))


def _print_stage(progress: "FitProgress") -> None:
    if progress.starts_stage and progress.stage == "fitting":
        print_stderr(
            f"{progress.flood_count} floods, {progress.hourly_flood_count} of them hourly, "
            f"in {progress.storm_count} storms. Fitting."
        )
    elif progress.starts_stage:
        print_stderr("Verifying on floods that were held out of the fit.")


def _get_summary_scores(reservoir: Reservoir) -> pd.DataFrame:
    """Return the scores, without those of single floods, whose case is "CASE/FLOOD"."""
    table = reservoir.skill.table
    return table[~table["case"].str.contains("/")]


def _create_staging_directory(directory: Path) -> "tempfile.TemporaryDirectory[str]":
    try:
        directory.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(dir=directory)
    except OSError as error:
        raise InputError(
            "Cannot write to {directory}: {cause}. Choose a directory with --out.",
            directory=directory,
            cause=error.strerror,
        ) from None


def _find_oni_file() -> Path:
    file = get_data_directory() / "oni" / "oni.ascii.txt"
    if not file.exists():
        raise MissingRecordsError("oni")
    return file


HANDLERS = {
    "fit reservoir": (add_reservoir_arguments, fit_reservoir_model),
    "fit tracks": (add_tracks_arguments, fit_track_models),
    "fit enso": (add_enso_arguments, fit_enso_episodes),
}
