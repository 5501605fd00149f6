"""Solve conda-forge packages for the target, never for this machine."""

import os
import re
import subprocess
import sys
import weakref
from base64 import b64encode
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date

import msgspec
import rattler
from msgspec.structs import replace
from rattler import exceptions

from envbuilder.compat.history import history
from envbuilder.compat.packages import conda_table, system_libraries, wheel_table
from envbuilder.compat.versions import Version
from envbuilder.core.errors import IncompatibleError, InputError, UnavailableError, UnsolvableError
from envbuilder.core.findings import Finding
from envbuilder.core.paths import cache_folder
from envbuilder.model.lock import COMES_WITH_PIP, CondaPackage, Lock, PythonPackage
from envbuilder.model.platform import X86_64, Platform
from envbuilder.planning.apply_rules import DEBIAN_NVCC, DEFAULT_GCC, nvcc_can_be_locked
from envbuilder.planning.constraints import package_name
from envbuilder.planning.plan import Plan
from envbuilder.resolve.conflict import Conflict, Retries, conda_error
from envbuilder.resolve.cutoff import newer_than_date
from envbuilder.resolve.newest import Newest
from envbuilder.resolve.sdists import Sdist
from envbuilder.sources.download import (
    ATTEMPTS,
    STALL_SECONDS,
    certificate_bundle,
    network_error,
    transfer_error,
)
from envbuilder.sources.sources import CHANNEL, Sources

# Newer headers clash with nvcc, and code built against an old sysroot runs on every later glibc.
_NEWEST_SYSROOT = Version("2.28")

_FIRST_PYTHON_WITH_LIBXCRYPT = Version("3.8")


_BEFORE_THE_FRAMEWORK = {"python", "cuda-version", "cudatoolkit"}


class Record(msgspec.Struct, frozen=True):
    """A package as the channel lists it."""

    name: str
    version: str
    build_number: int
    file: str
    sha256: str | None
    subdir: str
    depends: list[str]
    built: date | None = None


Records = Sequence[Record]
Limits = dict[str, str | None]  # a constraint for each package, by name


class _Reply(msgspec.Struct):
    records: list[Record] = []
    unsolvable: str | None = None
    unreachable: str | None = None


def specs_for(plan: Plan) -> list[str]:
    """Return the conda specs of the planned Python, compiler and toolkit, and the recipe's own."""
    stack = plan.stack
    specs = [f"python {stack.python}.* *_cp*", "pip", "uv >=0.8"]
    if stack.python < _FIRST_PYTHON_WITH_LIBXCRYPT:
        specs.append("libxcrypt")  # Python.h includes crypt.h, which the compiler's sysroot lacks
    if stack.gcc:
        specs += [f"{plan.build.platform.conda_compiler} {stack.gcc}.*", "binutils"]
    if stack.nvcc:
        if lack := nvcc_can_be_locked(plan.build.platform):  # The planner could not know of this need.
            raise IncompatibleError.from_finding(lack)
        specs.append("ninja")  # for extension loaders, and for compiling in parallel
    if stack.nvcc and stack.nvcc > DEBIAN_NVCC:
        specs += [f"cuda-nvcc {stack.nvcc}.*", "cuda-cudart-dev"]
    return specs + [plan.build.fill(spec) for spec in plan.build.spec.conda]


class CondaSolver:
    """Solves with rattler, in a child process that keeps the package lists while this object lives."""

    def __init__(self, sources: Sources, platform: Platform = X86_64) -> None:
        login = sources.conda.login
        headers = {"Authorization": f"Basic {b64encode(':'.join(login).encode()).decode()}"} if login else {}
        self._source, self._subdir = sources.conda, platform.conda_subdir
        self._machine = platform.machine
        self._settings = {
            "url": sources.conda.bare_url,
            "subdir": self._subdir,
            "headers": headers,
            "cache": str(cache_folder("repodata")),
            "retries": ATTEMPTS - 1,
            "timeout": 5 * STALL_SECONDS,
        }
        variables = {
            "SSL_CERT_FILE": str(certificate_bundle(sources)),
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        }
        self._worker = subprocess.Popen(
            [sys.executable, "-m", "envbuilder.resolve.rattler_worker"],
            env=os.environ | sources.proxies | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd="/",  # Python would import from the user's folder
            start_new_session=True,  # Ctrl-C is for this process, which then stops the worker
        )
        weakref.finalize(self, _stop, self._worker)
        self.known_pythons: set[Version] | None = None
        self._send("query", names=["python"])  # The channel loads while uv is at work.

    def pythons(self) -> set[Version]:
        """Return the Python series that the channel has, waiting until it has loaded."""
        if self.known_pythons is None:
            found = (re.match(r"3\.[0-9]+", record.version) for record in self._receive().records)
            self.known_pythons = {Version(series[0]) for series in found if series}
        return self.known_pythons

    def solve(
        self,
        specs: Sequence[str],
        cuda: Version | None,
        glibc: Version,
        keep: Iterable[CondaPackage],
        limits: Iterable[str] = (),
    ) -> Records:
        """Return the packages in installation order. Those in `keep` stay wherever they still fit."""
        virtual = {"__unix": ("0", "0"), "__linux": ("4.18", "0"), "__glibc": (str(glibc), "0")}
        virtual["__archspec"] = ("1", self._machine)  # the baseline, which every target's processor has
        constraints = [f"sysroot_{self._subdir} <={min(glibc, _NEWEST_SYSROOT)}", *limits]
        if cuda:
            virtual["__cuda"] = (str(cuda), "0")
            constraints += [f"cuda-version {cuda}.*", f"cudatoolkit {cuda}.*"]
        for spec in specs:
            _match_spec(spec)
        kept = {package.name: package.file for package in keep}
        reply = self._ask("solve", specs=specs, constraints=constraints, virtual=virtual, keep=kept)
        if reply.unsolvable is not None:
            self.installer()  # This raises if the channel has no package list, which rattler takes as empty.
            raise conda_error(CHANNEL, reply.unsolvable)
        return reply.records

    def solve_with_git(
        self,
        specs: Sequence[str],
        cuda: Version | None,
        glibc: Version,
        keep: Sequence[CondaPackage],
        limits: Sequence[str] = (),
    ) -> Records:
        """Solve with git, which experiment trackers call, unless the channel has none that fits."""
        try:
            records = self.solve([*specs, "git"], cuda, glibc, keep, limits)
        except UnsolvableError:
            return self.solve(specs, cuda, glibc, keep, limits)
        # Perl is half of git's size, and only such commands as `git svn` and `git send-email` use it.
        wanted = [*specs, *(need for record in records if record.name != "git" for need in record.depends)]
        needs_perl = any(re.match(r"(.*::)?(perl|git)(?![\w.-])", spec) for spec in wanted)
        return [record for record in records if needs_perl or record.name != "perl"]

    def split_conda_and_pip(self, plans: Sequence[Plan]) -> list[Plan]:
        """Return the plans with each package of the project's conda environment assigned to conda or to pip.

        A Python package comes from pip. So does one that the channel lacks, unless it is another channel's.
        """
        listed, of_other_channels = plans[0].constraints.conda_or_pip, plans[0].constraints.other_channel
        names = {spec: _match_spec(spec).name.normalized for spec, _ in listed}
        present, for_python = self._look_up(set(names.values()))
        native = present - for_python
        conda = tuple(sorted(spec for spec, name in names.items() if name in native))
        left_out = [spec for spec in of_other_channels if names[spec] not in present]
        pip = tuple(requirement for spec, requirement in listed if spec not in (*conda, *left_out))
        return [
            plan.constrained(pip=plan.constraints.pip + pip, conda=plan.constraints.conda + conda)
            for plan in plans
        ]

    def python_packages(self, specs: Iterable[str]) -> frozenset[str]:
        """Return the Python packages among these specs, by the names that they have on pip's indexes."""
        _, names = self._look_up({_match_spec(spec).name.normalized for spec in specs})
        return frozenset(package_name(conda_table().pip_names.get(name, name)) for name in names)

    def _look_up(self, names: set[str]) -> tuple[set[str], set[str]]:
        """Return the names that the channel has, and those of them that are Python packages."""
        records = self._ask("query", names=names).records if names else ()
        for_python = (r for r in records if any(need.split()[0] == "python" for need in r.depends))
        return {record.name for record in records}, {record.name for record in for_python}

    def limits_as_of(self, specs: Sequence[str], day: date) -> Limits:
        """Return for each package a constraint to the versions of that day, or None if it had none."""
        names = {_match_spec(spec).name.normalized for spec in specs} - {*history().timeless.names}
        old = [r for r in self._ask("query", names=names).records if not r.built or r.built <= day]
        versions = {
            name: [rattler.Version(r.version) for r in old if r.name == name] for name in sorted(names)
        }
        return {name: f"{name} <={max(found)}" if found else None for name, found in versions.items()}

    def later_versions(self, name: str, version: str) -> list[str]:
        """Return the channel's versions of a package that are later than this one, newest first."""
        known = {record.version for record in self._ask("query", names=[name]).records}
        later = (other for other in known if rattler.Version(other) > rattler.Version(version))
        return sorted(later, key=rattler.Version, reverse=True)

    def installer(self) -> CondaPackage:
        """Return the newest micromamba that a bare Debian can unpack and run."""
        usable = [
            record
            for record in self._ask("query", names=["micromamba"]).records
            if record.file.endswith(".tar.bz2")
            and re.fullmatch(r"2[0-9.]+", record.version)
            and all(need.startswith("__") for need in record.depends)
        ]
        if not usable:
            what = f"micromamba 2 from {self._source}"
            raise transfer_error(what, "source-lacks-file", "The channel does not list it.")
        return to_package(max(usable, key=lambda r: (rattler.Version(r.version), r.build_number)))

    def _ask(self, method: str, **arguments: object) -> _Reply:
        self.pythons()  # That reply comes first.
        self._send(method, **arguments)
        return self._receive()

    def _send(self, method: str, **arguments: object) -> None:
        assert self._worker.stdin
        with suppress(BrokenPipeError):  # `_receive` reports it
            self._worker.stdin.write(msgspec.json.encode([self._settings, method, arguments]) + b"\n")
            self._worker.stdin.flush()

    def _receive(self) -> _Reply:
        assert self._worker.stdout
        if not (line := self._worker.stdout.readline()):
            raise UnavailableError(
                f"The conda solver ended with status {self._worker.wait()} before it answered.",
                "Check that there is enough free memory, and try again.",
            )
        reply = msgspec.json.decode(line, type=_Reply)
        if reply.unreachable is not None:
            raise network_error(f"the package list of {self._source}", reply.unreachable)
        return reply


def _stop(worker: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), worker:
        worker.kill()


def _match_spec(spec: str) -> rattler.MatchSpec:
    try:
        return rattler.MatchSpec(spec)
    except exceptions.InvalidMatchSpecError as error:
        raise InputError(
            f"{spec!r} is not a conda package specification: {error}.", "Write it as NAME or NAME=VERSION."
        ) from None


def to_package(record: Record) -> CondaPackage:
    if record.sha256 is None:
        raise UnsolvableError(
            f"The channel gives no SHA-256 for {record.file}.",
            "Set CONDA_CHANNEL_ALIAS to a mirror that does.",
        )
    package = CondaPackage(name=record.name, version=record.version, file=record.file, sha256=record.sha256)
    return (
        replace(package, noarch=True) if record.subdir == "noarch" else replace(package, subdir=record.subdir)
    )


def in_layers(records: Records, framework: Records) -> tuple[CondaPackage, ...]:
    """Return the packages that the `framework` needs, followed by the project's, which are marked as added.

    An image installs added packages after the framework. So none is marked if the project changed one of the
    framework's packages, or adds one that depends on Python or CUDA, which the framework's steps then modify.
    """
    added = [record for record in records if record not in framework]
    names = {name for record in added for name in (record.name, *(n.split()[0] for n in record.depends))}
    if len(added) + len(framework) != len(records) or names & _BEFORE_THE_FRAMEWORK:
        return tuple(map(to_package, records))
    return *map(to_package, framework), *(replace(to_package(record), added=True) for record in added)


def installed_with_pip(records: Records) -> list[CondaPackage]:
    """Return the Python packages that come with conda's pip, which need not be installed again as wheels."""
    return [to_package(r) for r in records if r.name in COMES_WITH_PIP]


def glibc_needs(records: Records) -> list[Version]:
    needs = (re.match(r"__glibc >=([0-9]+\.[0-9]+)", need) for record in records for need in record.depends)
    return [Version(need[1]) for need in needs if need]


class CondaLayers:
    """Solves a plan's conda packages, keeping those of the `previous` lock wherever they still fit."""

    def __init__(
        self, solver: CondaSolver, glibc: Version, previous: Lock | None, retries: Retries, newest: Newest
    ) -> None:
        self._solver, self._glibc, self._previous, self._retries = solver, glibc, previous, retries
        self._newest = newest
        self.obstacles: dict[str, tuple[str, ...]] = {}  # for a moving package, why no later version fits

    def solve(
        self, plan: Plan, added: Iterable[str] = (), limits: Iterable[str] = (), framework: Records = ()
    ) -> Records:
        """Return the plan's and the `added` packages. The `framework`'s are kept, to share image layers."""
        keep = (*(self._previous.conda if self._previous else ()), *map(to_package, framework))
        # A lock without git must not gain git along with another package, which would rebuild every layer.
        stays = self._previous and self._previous.stack == plan.stack and all(p.name != "git" for p in keep)
        solve = self._solver.solve if stays else self._solver.solve_with_git
        specs, limits = [*specs_for(plan), *added], list(limits)
        records = solve(specs, plan.stack.cuda, self._glibc, keep, limits)
        locked = {package.name for package in self._previous.conda} if self._previous else set()
        for name in sorted(r.name for r in records if package_name(r.name) in self._newest.moving_conda):
            # The solver would rather keep the other packages than take the newest, so ask for each step up.
            while name in locked and any(record.name == name for record in records):
                floors = [f"{r.name} {'>' if r.name == name else '>='}{r.version}" for r in records]
                kept = [to_package(record) for record in records if record.name != name]
                try:
                    records = solve(specs, plan.stack.cuda, self._glibc, kept, [*limits, *floors])
                except UnsolvableError as error:
                    self.obstacles[name] = error.finding.evidence
                    break
        return records

    def solve_as_of(
        self, plan: Plan, added: Sequence[str], framework: Records
    ) -> tuple[Records, list[Finding]]:
        """Solve with the project's own conda packages as they were on its date, as far as possible."""
        day = plan.constraints.as_of
        own = [spec for spec in plan.constraints.conda if package_name(spec) not in self._newest.undated]
        limits, records = self._retries.until_solved(
            self._solver.limits_as_of(own, day) if day and own else {},
            lambda limits: self.solve(plan, added, filter(None, limits.values()), framework),
            [_allow_later_versions],
        )
        newer = [f"{r.name} {r.version}" for r in records if r.name in limits and not limits[r.name]]
        return records, newer_than_date(day, newer)


def _allow_later_versions(limits: Limits, conflict: Conflict) -> tuple[Limits, str] | None:
    """Drop the date of the packages that the conflict names, or else of all."""
    dated = [name for name, limit in limits.items() if limit]
    names = sorted(conflict.words.intersection(dated)) or dated
    return (limits | dict.fromkeys(names), f"Trying later releases of {', '.join(names)}") if names else None


def conda_additions(plan: Plan, packages: Sequence[PythonPackage], sdists: Sequence[Sdist]) -> list[str]:
    """Return the conda specs that the project needs: its own, system libraries and what builds its sdists."""
    specs = [*plan.constraints.conda, *system_libraries([p.name for p in packages], plan.stack.cuda)]
    # A script may refuse some versions of its headers, so their range also holds beside a bare name.
    headers = set(map(package_name, wheel_table().system_headers.names.values()))
    named = {package_name(spec) for spec in specs if spec not in headers}
    specs += sorted({spec for sdist in sdists for spec in sdist.programs if package_name(spec) not in named})
    if not plan.stack.gcc and (plan.constraints.local or sdists):
        platform = plan.build.platform
        specs.append(f"{platform.conda_compiler} {max(DEFAULT_GCC, platform.oldest_gcc)}.*")
    return specs
