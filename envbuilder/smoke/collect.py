"""Merge the probe's logs from many nodes into one result, for `smoke --collect`.

The exported scripts create each node's log before they submit its job, so a node that never answers shows.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.core.causes import causes
from envbuilder.core.errors import InputError
from envbuilder.core.files import files_under, read_text
from envbuilder.core.findings import Finding
from envbuilder.probe.events import MARK
from envbuilder.smoke.events import Report, Speed
from envbuilder.smoke.faults import warning_for
from envbuilder.smoke.judge import ProbeLog

RESULTS = "envbuilder-results"  # has a folder for each run, with a NODE.log for each node
NO_ANSWER = "no-answer"

MAX_FILES = 20_000
# A node below this share of the others' speed is slow. A PCIe link with half its lanes gives about 0.5.
SLOW_SHARE = 0.7

_RUN = re.compile(r"[0-9]{8}-[0-9]{6}(-[0-9]+)?")
_LOG_SUFFIX = re.compile(r"(\.(log|out|err|txt))+(\.[0-9]+)?$", re.IGNORECASE)
# Files with these suffixes are skipped. Any other file may be a node's log, and so is judged.
_NOT_LOGS = (".sh", ".sbatch", ".py", ".pyz", ".json", ".yaml", ".yml", ".toml", ".lock", ".md", ".sif")
_WORST_FIRST = ("fail", "hang", "blocked", NO_ANSWER, "incomplete", "cpu-only", "pass")
_SHOWN_LINES = 5


class Collection(Struct, frozen=True):
    """The reports of many nodes."""

    logs: tuple[Path, ...]
    nodes: tuple[Report, ...]  # one for each log; a verdict may also be NO_ANSWER
    skipped: tuple[Path, ...] = ()

    @property
    def verdict(self) -> str:
        """The worst verdict. A node with no answer says nothing about the environment, so it is `blocked`."""
        worst = min((node.verdict for node in self.nodes), key=_WORST_FIRST.index)
        return "blocked" if worst == NO_ANSWER else worst

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The nodes' findings. One that several share appears once, with the evidence of the first."""
        groups: dict[tuple[str, str], tuple[Finding, list[str]]] = {}
        for node in self.nodes:
            for found in node.findings:
                groups.setdefault((found.cause, found.message), (found, []))[1].append(str(node.node))
        shared = [replace(f, message=f"{', '.join(names)}: {f.message}") for f, names in groups.values()]
        if self.skipped:
            cause, names = "files-skipped", tuple(map(str, self.skipped[:20]))
            message = f"Files with no output of the probe were skipped: {len(self.skipped)}."
            shared.append(Finding(cause, message, causes()[cause].fix, names, "warning"))
        return tuple(shared)


def collect(paths: Sequence[Path]) -> Collection:
    """Judge every log in these files and folders, at any depth. Of dated runs, only the last counts."""
    paths = paths or [Path(RESULTS)]
    files = dict.fromkeys(file for path in paths for file in _files_in(path))
    with_events = {file for file in files if _has_events(file)}
    error_streams = {file.with_suffix(".err") for file in with_events}
    others = (file for file in files if file not in with_events and file not in paths)
    skipped = [file for file in others if file.suffix in _NOT_LOGS or file in error_streams]
    if not (logs := [file for file in files if file not in skipped]):
        raise _no_logs(paths[0])
    read = list(map(_judge_log, logs))
    reports = _with_distinct_names(logs, [report for report, _ in read])
    for position, warning in slow_nodes([speeds for _, speeds in read]):
        reports[position] = replace(reports[position], findings=(*reports[position].findings, warning))
    judged = sorted(zip(logs, reports, strict=True), key=lambda pair: _natural_order(*pair))
    return Collection(tuple(log for log, _ in judged), tuple(report for _, report in judged), tuple(skipped))


def _files_in(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    files = list(islice(files_under(path, _without_older_runs), MAX_FILES + 1)) if path.is_dir() else []
    if len(files) > MAX_FILES:
        raise InputError(f"{path} has more than {MAX_FILES:,} files.", "Name the folder of the logs itself.")
    if not files:
        raise _no_logs(path)
    return files


def _without_older_runs(folders: list[str]) -> list[str]:
    older = sorted(filter(_RUN.fullmatch, folders))[:-1]
    return sorted(set(folders) - set(older))


def _no_logs(path: Path) -> InputError:
    return InputError(
        f"{path} has no NODE.log." if path.exists() else f"There is no {path}.",
        "Run the `smoke` script of `envbuilder export slurm` or `kubernetes`, and name the folder it prints.",
    )


def _has_events(path: Path) -> bool:
    try:
        return f'"{MARK}":' in read_text(path, "log")
    except InputError:
        return False


def _stem(path: Path) -> str:
    return _LOG_SUFFIX.sub("", path.name)


def _with_distinct_names(logs: Sequence[Path], reports: Sequence[Report]) -> list[Report]:
    """Return the reports, with the log's folder and file as the name wherever two nodes have one name."""
    times = Counter(report.node for report in reports)
    return [
        replace(report, node=f"{log.parent.name}/{log.name}") if times[report.node] > 1 else report
        for log, report in zip(logs, reports, strict=True)
    ]


def _judge_log(path: Path) -> tuple[Report, list[Speed]]:
    """Return a node's report and speeds. An unreadable log is `no-answer`, so that the others still count."""
    log = ProbeLog()
    try:
        report = log.read(read_text(path, "log").split("\n"))
    except InputError as error:
        return _no_answer(_stem(path), error.finding.message, error.finding.fix), []
    # In a container the probe reports the container's host name, so use that name only for Slurm's .out file.
    name = report.node if path.suffix == ".out" and report.node else _stem(path)
    if not log.stopped_early:
        return replace(report, node=name), log.speeds
    message = (
        f"The log ends at the stage {log.last_begun}." if log.last_begun else "The probe has not started."
    )
    return _no_answer(name, message, causes()[NO_ANSWER].fix, list(log.other_lines)[-_SHOWN_LINES:]), []


def _no_answer(node: str, message: str, fix: str, evidence: Sequence[str] = ()) -> Report:
    finding = Finding(NO_ANSWER, message, fix, tuple(evidence))
    return Report(verdict=NO_ANSWER, stages=(), findings=(finding,), node=node)


def _natural_order(log: Path, report: Report) -> tuple[str, Path]:
    """Return a sort key that puts gpu2 before gpu10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), str(report.node)), log


def slow_nodes(nodes: Sequence[Sequence[Speed]]) -> Iterator[tuple[int, Finding]]:
    """Yield a node's position and a warning for each speed at which one of its GPUs is far behind."""
    alike: dict[tuple[str, str], dict[int, list[Speed]]] = defaultdict(lambda: defaultdict(list))
    for position, speeds in enumerate(nodes):
        for speed in speeds:
            alike[speed.gpu, speed.of][position].append(speed)
    for by_node in alike.values():
        typical = {position: median(speed.value for speed in own) for position, own in by_node.items()}
        for position, own in by_node.items() if len(by_node) > 1 else ():
            usual = median(value for other, value in typical.items() if other != position)
            worst = min(own, key=lambda speed: speed.value)
            if worst.value < SLOW_SHARE * usual:
                message = (
                    f"{worst.gpu} ({worst.uuid}) is slow at {worst.of}: {worst.value:g} {worst.unit}, "
                    f"where the other nodes' median is {usual:g}."
                )
                yield position, warning_for("slow-node", message)
