"""The commands `plan`, `lock`, `render` and `build`. Each starts by choosing a stack."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from envbuilder import api
from envbuilder.cli.options import PlanOptions, option_groups
from envbuilder.cli.output import (
    JsonFlag,
    VerboseFlag,
    print_findings,
    print_json,
    print_table,
    say,
    show_progress,
)
from envbuilder.core.findings import Finding


@dataclass
class LockOptions:
    locked: Annotated[bool, typer.Option("--locked", help="Use envbuilder.lock without updating it.")] = False
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Take the newest packages instead of keeping the lock's pins.")
    ] = False
    base: Annotated[
        str | None, typer.Option("--base", metavar="IMAGE", help="Start from this Debian or Ubuntu image.")
    ] = None
    bootstrap_base: Annotated[
        bool,
        typer.Option("--bootstrap-base", help="Make the base image from a Debian mirror; do not pull it."),
    ] = False


@option_groups
def plan(
    options: PlanOptions,
    locks: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[LOCK]...", help="With --locked: locks, or their folders. [default: the project's]"
        ),
    ] = None,
    locked: Annotated[
        bool,
        typer.Option("--locked", help="Say whether a lock runs on the target, or on its own with --driver."),
    ] = False,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Choose a CUDA, cuDNN, compiler and framework build for a GPU and driver, and say why.

    \b
    Examples:
      envbuilder plan --framework jittor
      envbuilder plan --framework pytorch==2.4.1 --gpu 'GTX 1080' --driver 580
      envbuilder plan --from requirements.txt
      envbuilder plan --framework jax --host node1.json --host node2.json
      envbuilder plan --locked --driver 590 projects/*/envbuilder.lock
    """
    result = api.plan(**vars(options), locked=locked, locks=locks or ())
    if not locked:
        show_plan(result, json, verbose)
    elif json:
        print_json(result.as_dict())
    else:
        _print_verdicts(result.locks, verbose, named=bool(locks))
    raise typer.Exit(0 if result.ok else 1)


def _print_verdicts(verdicts: Sequence["api.LockVerdict"], verbose: bool, *, named: bool) -> None:
    for verdict in verdicts:
        print_findings(verdict.findings, verbose=verbose)
        title = verdict.path if named else "The lock"
        color = "red" if not verdict.ok else "yellow" if verdict.findings else "green"
        say(f"{title} ({verdict.framework} {verdict.version}) {_verdict(verdict)}", color=color, bold=True)
        print_table(
            [
                (f"  {host.name}", f"{', '.join(host.gpus)} on driver {host.driver}", ", ".join(host.causes))
                for host in verdict.hosts
                if not host.ok
            ]
        )
        if len(verdicts) > 1:
            say()
    if len(verdicts) > 1:
        failing = [verdict.path for verdict in verdicts if not verdict.ok]
        say(f"Locks that fail: {len(failing)} of {len(verdicts)}" if failing else "No lock fails.", bold=True)
        print_table([(f"  {path}",) for path in failing])


def _verdict(result: "api.LockVerdict") -> str:
    count, failing = len(result.hosts), sum(not host.ok for host in result.hosts)
    target = "the target" if count == 1 else f"{failing or 'all'} of the {count} targets"
    errors = {finding.cause for finding in result.findings if finding.severity == "error"}
    if errors == {"gpu-package-mismatch"}:
        return f"has GPU packages that do not fit {target}:"
    if errors:
        return f"does not run on {target}:"
    if any(finding.cause == "gpu-package-unchecked" for finding in result.findings):
        return f"fits {target}, but the GPU packages that are named above were not checked."
    return f"fits {target}, but read the warnings above." if result.findings else f"runs on {target}."


def show_plan(result: "api.PlanResult", json: bool, verbose: bool) -> None:
    exit_if_refused(result, json, verbose)
    if json:
        print_json(result.as_dict())
    else:
        _print_plan(result, verbose)


def exit_if_refused(result: "api.PlanResult", json: bool, verbose: bool) -> None:
    """If no stack fits, print the reason and exit with status 1."""
    if result.version is not None:
        return
    if json:
        print_json(result.as_dict())
    else:
        _print_plan(result, verbose)
        for number, group in enumerate(result.groups, 1):
            say(f"\n{f'Group {number}' if group.ok else 'No plan'}: {', '.join(group.hosts)}", bold=True)
            _print_plan(group, verbose)
    raise typer.Exit(1)


def _print_plan(result: "api.PlanResult", verbose: bool) -> None:
    if result.ok:
        print_table(result.rows())
    if "target" in result.reasons:
        say(result.reasons["target"])
    print_findings(result.findings, verbose=verbose)


@option_groups
def lock(
    options: PlanOptions,
    locking: LockOptions,
    upgrade_package: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Move this package to the newest that fits. Can be repeated."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 if the lock is out of date; write nothing.")
    ] = False,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Plan, then pin every package by SHA-256 in envbuilder.lock.

    \b
    Examples:
      envbuilder lock --framework jittor
      envbuilder lock --framework pytorch --with scipy --upgrade
      envbuilder lock --upgrade-package transformers
      envbuilder lock --check
    """
    with show_progress(verbose) as progress:
        result = api.lock(
            **vars(options),
            **vars(locking),
            upgrade_package=upgrade_package or (),
            check=check,
            progress=progress,
        )
    exit_if_refused(result, json, verbose)
    if json:
        print_json(result.as_dict())
    elif check:
        print_findings(result.findings, verbose=verbose)
        if result.ok:
            say(f"{result.lock} is up to date.", color="green")
    raise typer.Exit(0 if result.ok else 1)


@option_groups
def render(
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write.")],
    options: PlanOptions,
    locking: LockOptions,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Lock, then write a folder that plain `docker build` can build.

    \b
    Examples:
      envbuilder render --framework jittor --out docker
      envbuilder render --locked --out docker
    """
    with show_progress(verbose) as progress:
        result = api.render(out, **vars(options), **vars(locking), progress=progress)
    exit_if_refused(result, json, verbose)
    if json:
        print_json(result.as_dict())
    else:
        say(f"Wrote {result.dockerfile}")


@option_groups
def build(
    options: PlanOptions,
    locking: LockOptions,
    prefix: Annotated[
        Path | None, typer.Option("--prefix", metavar="DIR", help="Install into this folder, without Docker.")
    ] = None,
    bundle: Annotated[
        Path | None,
        typer.Option("--bundle", metavar="FILE", help="Build offline from the file of `export bundle`."),
    ] = None,
    network: Annotated[
        str | None,
        typer.Option("--network", metavar="NAME", help="Build with this Docker network, such as host."),
    ] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Build every layer again.")] = False,
    tag: Annotated[
        str | None, typer.Option("--tag", "-t", metavar="NAME", help="Also give the image this name.")
    ] = None,
    verbose: VerboseFlag = False,
    json: JsonFlag = False,
) -> None:
    """Lock, then build the image and check that its GPU code fits the target.

    \b
    Examples:
      envbuilder build --framework jittor
      envbuilder build --framework jittor --bootstrap-base    # no image registry
      envbuilder build --framework pytorch --prefix ~/env     # no Docker
      envbuilder build --bundle envbuilder-bundle.tar         # no network
      envbuilder build --locked
    """
    with show_progress(verbose) as progress:
        result = api.build(
            **vars(options),
            **vars(locking),
            prefix=prefix,
            bundle=bundle,
            network=network,
            no_cache=no_cache,
            tag=tag,
            progress=progress,
        )
    exit_if_refused(result, json, verbose)
    if json:
        print_json(result.as_dict())
    else:
        print_findings(finding for finding in result.findings if finding.severity == "error")
        built = f"{'Up to date:' if result.reused else 'Built'} {result.image or result.prefix}"
        built += "" if result.ok else ", but its GPU code has failed the check"
        say(built, color="green" if result.ok else None, bold=True)
        if result.ok:
            say("Next: `envbuilder smoke` tests it, and `envbuilder run -- COMMAND` uses it.")
        _say_what_is_missing(result.findings)
    raise typer.Exit(0 if result.ok else 1)


def _say_what_is_missing(findings: Iterable[Finding]) -> None:
    """Repeat the warnings about missing packages, which a long build has scrolled off the screen."""
    if missing := [finding for finding in findings if finding.leaves_something_out]:
        say("\nThe environment lacks some of what the project asks for:", bold=True)
        print_findings(missing)
