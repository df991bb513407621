"""`make platforms`: check that the bounds and the pins resolve to wheels on each supported platform.

It queries the package index, so it is not part of the test suite. Nothing is installed.
"""

import os
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product

from packaging.requirements import Requirement

from core.paths import ROOT

PYTHON_VERSIONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
BOUNDS = [Requirement(line) for line in PROJECT["project"]["dependencies"]]
PINS = [
    Requirement(line)
    for line in (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    if line and not line.startswith("#")
]
SOURCE_ONLY_PACKAGE = "minisom"  # One Python file, with no build step or dependency.
WORKER_COUNT = 6  # The workers are I/O-bound.


@dataclass(frozen=True)
class Platform:
    name: str
    target: str  # as uv names it
    system: str
    machine: str
    version: str  # the value of `platform.version()`
    macos: str = ""

    def select_requirements(self, requirements, python_version):
        """Return the `requirements` whose markers match this platform, with the markers removed."""
        environment = {
            "sys_platform": self.system,
            "platform_machine": self.machine,
            "platform_version": self.version,
            "python_version": python_version,
        }
        applicable = (
            requirement
            for requirement in requirements
            if not requirement.marker or requirement.marker.evaluate(environment)
        )
        return [Requirement(f"{requirement.name}{requirement.specifier}") for requirement in applicable]

    def has_numba(self, python_version):
        """Return whether Numba supports this platform. It dropped Intel Macs before Python 3.14."""
        return self.target != "x86_64-apple-darwin" or python_version in ("3.11", "3.12", "3.13")


PLATFORMS = [
    Platform("Windows", "x86_64-pc-windows-msvc", "win32", "AMD64", "10.0.26100"),
    Platform("Linux", "x86_64-manylinux_2_28", "linux", "x86_64", "#1 SMP Debian 6.1.140-1"),
    Platform("Linux on Arm", "aarch64-manylinux_2_28", "linux", "aarch64", "#23-Ubuntu SMP"),
    *(
        Platform(
            f"macOS {macos}, {chip}",
            f"{target}-apple-darwin",
            "darwin",
            machine,
            f"Darwin Kernel Version {macos + 9}.6.0: root:xnu",
            f"{macos}.0",
        )
        for chip, target, machine in (("Apple silicon", "aarch64", "arm64"), ("Intel", "x86_64", "x86_64"))
        for macos in (12, 13, 14, 15)
    ),
]


def resolve_requirements(requirements, platform, python_version, *options):
    requested = [
        str(requirement)
        for requirement in platform.select_requirements(requirements, python_version)
        if requirement.name != SOURCE_ONLY_PACKAGE
    ]
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--no-header", "--no-annotate"]
    command += ["--python", sys.executable]  # Avoids uv's slow interpreter search.
    return subprocess.run(
        [*command, "--python-platform", platform.target, "--python-version", python_version, *options],
        input="\n".join(requested),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": platform.macos},
        capture_output=True,
        text=True,
    )


def find_resolution_error(requirements, platform, python_version):
    """Return why `requirements` do not resolve to wheels, or None.

    An older wheel is not sufficient: pip selects the newest version, even if it must build it from source.
    """
    wheels = resolve_requirements(requirements, platform, python_version, "--only-binary", ":all:")
    if wheels.returncode:
        return wheels.stderr
    newest = resolve_requirements(requirements, platform, python_version)
    if newest.returncode:
        return newest.stderr
    source_builds = sorted(set(newest.stdout.split()) - set(wheels.stdout.split()))
    return f"pip would compile {', '.join(source_builds)}" if source_builds else None


def main():
    cases = [
        (f"{platform.name}, Python {python_version}, {kind}", (requirements, platform, python_version))
        for python_version, platform in product(PYTHON_VERSIONS, PLATFORMS)
        for kind, requirements in (("bounds", BOUNDS), ("pins", PINS))
        if platform.has_numba(python_version)
    ]
    with ThreadPoolExecutor(WORKER_COUNT) as pool:
        futures = {name: pool.submit(find_resolution_error, *case) for name, case in cases}
        for name, future in futures.items():
            print(f"{name}: {future.result() or 'wheels'}", flush=True)
    return int(any(future.result() for future in futures.values()))


if __name__ == "__main__":
    sys.exit(main())
