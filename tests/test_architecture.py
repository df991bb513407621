"""The import rules of docs/architecture.md."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from core.paths import ROOT

# A package of `core` may import only those before it.
LAYERS = [
    "tracks",
    "records",
    "io",
    "analogs",
    "track_forecast",
    "som",
    "inflow",
    "reservoir",
    "enso",
    "published",
    "workspace",
    "verify",
    "reporting",
    "cli",
]
SLOW_LIBRARIES = {"torch", "tslearn", "numba", "scipy", "sklearn", "streamlit"}


def iter_imported_names(file):
    """Yield the absolute dotted name of each import in `file`, including those inside functions."""
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = file.relative_to(ROOT).parts[: -node.level] if node.level else ()
            yield from (".".join(filter(None, (*package, node.module, alias.name))) for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    """The imported modules of each module in `core` and `pages`."""
    files = {
        ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
        for package in ("core", "pages")
        for file in (ROOT / package).rglob("*.py")
    }
    return {
        module: {
            name if name in files else name.rpartition(".")[0] or name for name in iter_imported_names(file)
        }
        for module, file in files.items()
    }


def find_importers(imports, package, imported_package):
    """Return the modules under `package` that import a module under `imported_package`."""
    return {
        module
        for module, imported_modules in imports.items()
        if f"{module}.".startswith(f"{package}.")
        and any(f"{imported}.".startswith(f"{imported_package}.") for imported in imported_modules)
    }


@pytest.mark.slow
@pytest.mark.parametrize("layer", LAYERS)
def test_core_package_is_imported_only_by_higher_layers(imports, layer):
    importing_packages = {module.split(".")[1] for module in find_importers(imports, "core", f"core.{layer}")}
    assert importing_packages
    assert importing_packages <= {*LAYERS[LAYERS.index(layer) :], "__main__"}


def test_imports_have_no_cycle(imports):
    assert set(TopologicalSorter(imports).static_order()) > set(imports)  # A cycle raises `CycleError`.


def test_core_imports_streamlit_only_in_dashboard_launcher(imports):
    assert find_importers(imports, "core", "streamlit") == {"core.cli.dashboard"}
    assert not find_importers(imports, "core", "pages")


def test_pages_do_not_import_cli_or_bind_widgets_to_url(imports):
    assert find_importers(imports, "pages", "core")
    assert not find_importers(imports, "pages", "core.cli")
    assert [file.name for file in (ROOT / "pages").rglob("*.py") if "bind=" in file.read_text("utf-8")] == []


@pytest.mark.slow
def test_inflow_command_imports_no_slow_library():
    script = (
        "import sys; from core.cli.main import main;"
        "main(['inflow', '1513', '--at', '2015-08-06']); print(*sys.modules)"
    )
    module_names = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True
    ).stdout.split()
    assert not SLOW_LIBRARIES & set(module_names)
