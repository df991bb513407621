"""The `verify` commands, which score each method under its test protocol.

The modules that import numba or SciPy are imported only by the commands that use them.
"""

import argparse
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from ..enso.episodes import ENSO_INDICES, ONI
from ..enso.groups import StormGroup, list_episode_groups
from ..errors import InputError, MissingRecordsError
from ..io.archives import load_archive
from ..io.datasets import list_missing_files
from ..published.track_lstm.recipe import ANALOG_COUNTS
from ..published.track_lstm.runs import MAX_SEED_COUNT, TrainingPlan
from ..records.passages import find_passages
from ..reporting.text.enso import format_episodes_credit, format_steering_credit
from ..reservoir.gauge_records import load_reservoir_records
from ..reservoir.reservoir import load_reservoir
from ..reservoir.rule import DECISION_INTERVAL_H
from ..scores import build_score_table
from ..track_forecast.fitting import DEFAULT_EPOCHS, fit_track_model
from ..verify.parallel import configure_workers, map_parallel
from ..verify.release import REPLAN_INTERVAL_H, list_past_storms, score_release_plans
from .options.common import add_reservoir_option, add_training_options, add_worker_options
from .output import print_stderr, print_table

MAX_PERMUTATIONS = 9999


def add_tracks_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `verify tracks`."""
    from ..verify.analog_counts import DEFAULT_SAMPLE_SIZE

    parser.add_argument(
        "--official", action="store_true", help="score only the agencies' consensus against CWA, on 2004-2010"
    )
    parser.add_argument(
        "--quick", action="store_true", help="skip all training on analogs, and the consensus"
    )
    parser.add_argument(
        "--sample",
        type=int,
        default=DEFAULT_SAMPLE_SIZE,
        metavar="N",
        help=f"storms for the paper's recipe (default: {DEFAULT_SAMPLE_SIZE})",
    )
    parser.add_argument(
        "--counts", default=",".join(map(str, ANALOG_COUNTS)), help="of analogs (default: %(default)s)"
    )
    add_training_options(parser, DEFAULT_EPOCHS)


def verify_tracks(args: argparse.Namespace) -> None:
    """Print each track method's scores on the CMA tracks of 2020-2024, after a fit to earlier seasons."""
    from ..published.track_lstm.experiments import parse_analog_counts
    from ..published.track_lstm.study import build_study
    from ..verify.analog_counts import score_analog_counts, score_study
    from ..verify.official_tracks import compute_official_errors, load_issued_storms, score_official_forecasts
    from ..verify.tracks import score_track_protocol, split_archive

    if args.official:
        errors = compute_official_errors(load_issued_storms())
        print_table(build_score_table(score_official_forecasts(errors)).round(3))
        return
    counts = TrainingPlan(counts=parse_analog_counts(args.counts)).counts
    if args.sample < 2:
        raise InputError("--sample must be at least 2, not {value}.", value=args.sample)
    cma_archive = load_archive("cma")
    dataset = split_archive(cma_archive)
    if not dataset.test_tracks:
        raise InputError("The CMA records lack 2020-2024. Get them with the command: data download cma")
    with configure_workers(args.processes, args.cluster):
        print_stderr("Fitting to the seasons up to 2019: a minute or two.")
        model = fit_track_model(
            dataset.training.tracks + split_archive(load_archive()).training.tracks, args.epochs
        )
        rows = list(score_track_protocol(dataset, model))
        if not args.quick:
            print_stderr("Training on each test storm's analogs: several minutes.")
            rows += score_analog_counts(dataset, model, counts, args.sample)
            print_stderr("Repeating the published study.")
            rows += score_study(build_study(cma_archive), counts, MAX_SEED_COUNT)
    if not args.quick:
        try:
            rows += score_official_forecasts(compute_official_errors(load_issued_storms()))
        except MissingRecordsError as error:
            print_stderr(f"The agencies' consensus is not scored. {error}")
    print_table(build_score_table(rows).round(3))


def add_inflow_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `verify inflow`."""
    add_reservoir_option(parser)
    add_worker_options(parser)


def verify_inflow(args: argparse.Namespace) -> None:
    """Refit the model with each hourly flood held out, and print the scores as CSV."""
    from ..inflow.calibration.fits import Calibration
    from ..inflow.calibration.model_fit import fit_inflow_model
    from ..verify.inflow import verify_inflow_model

    threadpool_limits(1, "blas")  # SciPy loads its own BLAS, after `main` has limited NumPy's.
    reservoir = load_reservoir(args.reservoir)
    site = reservoir.model.site
    with configure_workers(args.processes, args.cluster):
        calibration = Calibration(
            site, find_passages(site, load_reservoir_records(reservoir), load_archive())
        )
        if list_missing_files("forecasts"):
            print_stderr(
                "The 'forecasts' records are absent or incomplete, so issued cases are skipped. Get them "
                "with the command: data download forecasts"
            )
        print_stderr(
            f"Refitting {site.name} with each hourly flood held out in turn. This takes about a minute."
        )
        print_table(verify_inflow_model(fit_inflow_model(calibration, map_parallel), calibration).table)


def add_release_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `verify release`."""
    add_reservoir_option(parser)
    parser.add_argument(
        "--every-h",
        type=int,
        choices=range(1, 2 * DECISION_INTERVAL_H + 1),
        default=REPLAN_INTERVAL_H,
        metavar="N",
        help="hours between plans, 1 to 6 (default: %(default)s)",
    )
    parser.add_argument("--quick", action="store_true", help="skip the storms that brought no flood")
    add_worker_options(parser)


def verify_release(args: argparse.Namespace) -> None:
    """Simulate the plan on past storms, and print its scores with the operators' and perfect foresight's."""
    reservoir = load_reservoir(args.reservoir)
    storms = list_past_storms(reservoir, load_reservoir_records(reservoir))
    floods = [storm for storm in storms if storm.kind == "flood"]
    if not floods:
        raise InputError(
            "The records of {name} hold no flood with hourly releases and a daily level.", name=reservoir.name
        )
    storms = floods if args.quick else storms
    print_stderr(f"Following the plan through {len(storms)} storms, of which {len(floods)} brought a flood.")
    with configure_workers(args.processes, args.cluster):
        print_table(build_score_table(score_release_plans(reservoir, storms, args.every_h)).round(2))


def add_enso_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `verify enso`."""
    from ..verify.enso import DEFAULT_PERMUTATION_COUNT

    parser.add_argument("--archive", default="embedded", help="embedded (the default), cma or jma")
    parser.add_argument(
        "--winds", nargs="+", type=Path, metavar="FILE", help="NCEP or ERA5 netCDF files with 300 hPa winds"
    )
    parser.add_argument(
        "--permutations",
        type=int,
        default=DEFAULT_PERMUTATION_COUNT,
        help=f"for the p-values (default: {DEFAULT_PERMUTATION_COUNT})",
    )
    parser.add_argument(
        "--index",
        choices=ENSO_INDICES,
        default=ONI,
        help="the index that defines the episodes: the ONI (default) or the Relative ONI",
    )
    parser.add_argument("--quick", action="store_true", help="skip the tuning of the published methods")
    add_worker_options(parser)


def verify_enso(args: argparse.Namespace) -> None:
    """Print the scores of the default classifier and the paper's two on held-out episodes."""
    from ..published.enso_triplots.features import compute_fix_features
    from ..verify.enso import score_classifier
    from ..verify.enso_paper import score_paper_tables, score_tuned_methods

    threadpool_limits(1, "blas")  # SciPy loads its own BLAS, after `main` has limited NumPy's.
    if not 1 <= args.permutations <= MAX_PERMUTATIONS:
        raise InputError(
            "--permutations is {value}. Give a number from 1 to {maximum}.",
            value=args.permutations,
            maximum=MAX_PERMUTATIONS,
        )
    archive = load_archive(args.archive)
    with configure_workers(args.processes, args.cluster):
        fixes = compute_fix_features(archive)
        if args.winds:
            fixes = _add_winds(fixes, args.winds, list_episode_groups(archive, args.index))
        steering_credit = format_steering_credit(bool(args.winds))
        print_stderr(f"{archive.credit}. {format_episodes_credit(args.index)}. {steering_credit}.")
        rows = list(score_classifier(archive, args.permutations, args.index))
        rows += score_paper_tables(archive, fixes, args.permutations, args.index)
        if not args.quick:
            rows += score_tuned_methods(archive, fixes, args.index)
    print_table(build_score_table(rows).round(3))


def _add_winds(fixes: pd.DataFrame, files: list[Path], groups: list[StormGroup]) -> pd.DataFrame:
    """Return `fixes` with the winds of `files`. Raise `InputError` unless they cover all `groups`."""
    from ..published.enso_triplots.features import filter_by_wind_coverage
    from ..published.enso_triplots.winds import assign_reanalysis_winds  # xarray is slow to import.

    fixes = assign_reanalysis_winds(fixes, [(file.name, file) for file in files])
    covered_groups = filter_by_wind_coverage(groups, fixes)
    if missing_labels := [group.label for group in groups if group not in covered_groups]:
        raise InputError(
            "The wind files do not cover {episodes}. Add files for those years.",
            episodes=", ".join(missing_labels),
        )
    return fixes


HANDLERS = {
    "verify tracks": (add_tracks_arguments, verify_tracks),
    "verify inflow": (add_inflow_arguments, verify_inflow),
    "verify release": (add_release_arguments, verify_release),
    "verify enso": (add_enso_arguments, verify_enso),
}
