"""Consistency of the imports, the package's lower bounds and the pins."""

import ast
import sys
from itertools import product

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from core.paths import ROOT
from tests.platforms import BOUNDS, PINS, PLATFORMS, PROJECT, PYTHON_VERSIONS

FIRST_PARTY_MODULES = {"app", "assets", "core", "pages", "tests"}
# Modules whose distribution has a different name.
DISTRIBUTION_NAMES = {"PIL": "pillow", "dateutil": "python-dateutil", "sklearn": "scikit-learn"}
INDIRECT_IMPORTS = {"tomli-w", "xlsxwriter"}  # by msgspec and by pandas, to write files


def get_package_names(requirements):
    return {canonicalize_name(requirement.name) for requirement in requirements}


def find_imported_packages(*patterns):
    modules = set()
    for file in (file for pattern in patterns for file in ROOT.glob(pattern)):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.split(".")[0])
    return {
        canonicalize_name(DISTRIBUTION_NAMES.get(name, name))
        for name in modules - FIRST_PARTY_MODULES - sys.stdlib_module_names
    }


@pytest.mark.slow
def test_declared_dependencies_match_imports():
    assert find_imported_packages(
        "app.py", "core/**/*.py", "pages/**/*.py"
    ) | INDIRECT_IMPORTS == get_package_names(BOUNDS)


@pytest.mark.slow
def test_dependency_groups_cover_test_and_recipe_imports():
    dev, bench = (
        get_package_names(map(Requirement, PROJECT["dependency-groups"][name])) for name in ("dev", "bench")
    )
    undeclared = (
        find_imported_packages("tests/**/*.py", "assets/recipes/*.py") - get_package_names(BOUNDS) - dev
    )
    assert undeclared <= bench
    assert not find_imported_packages("tests/**/test_*.py") & bench


def test_each_platform_has_one_pin_within_each_bound():
    for platform, python_version in product(PLATFORMS, PYTHON_VERSIONS):
        bounds, pins = (
            platform.select_requirements(BOUNDS, python_version),
            platform.select_requirements(PINS, python_version),
        )
        versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
        unpinned = (
            {"torch"} if python_version == "3.15" else set()
        )  # The pinned PyTorch is older than this Python.
        assert (
            len(versions) == len(pins) and get_package_names(pins) == get_package_names(bounds) - unpinned
        ), (platform.name, python_version)
        for bound in bounds:
            assert bound.name in unpinned or versions[bound.name] in bound.specifier, (
                platform.name,
                python_version,
            )


@pytest.mark.parametrize(
    ("library", "expected_platforms"),
    [
        (
            "torch",
            {"macOS 12, Apple silicon", "macOS 13, Apple silicon"}
            | {f"macOS {macos}, Intel" for macos in (12, 13, 14, 15)},
        ),
        ("netcdf4", {"macOS 12, Apple silicon", "macOS 13, Apple silicon", "macOS 12, Intel"}),
    ],
)
def test_markers_exclude_library_only_on_documented_platforms(library, expected_platforms):
    assert {
        platform.name
        for platform in PLATFORMS
        if library not in get_package_names(platform.select_requirements(BOUNDS, "3.13"))
    } == expected_platforms
