"""Turn the probe's output, live or saved, into a report."""

from collections import Counter, deque
from collections.abc import Iterable
from pathlib import Path

from envbuilder.binaries.check import check_scan
from envbuilder.compat.hardware import Sm, listed
from envbuilder.core.errors import InputError
from envbuilder.core.files import read_text
from envbuilder.core.findings import Finding, by_severity
from envbuilder.core.progress import SILENT, Progress
from envbuilder.diagnosis.failure import Failure, failure_of_finding, read_failure
from envbuilder.probe.events import BAD_STATUSES, MARK, verdict_of
from envbuilder.smoke.events import (
    Begin,
    Done,
    End,
    FailedImport,
    Report,
    SeenGpu,
    Speed,
    Stage,
    Start,
    Working,
    parse_event,
)
from envbuilder.smoke.faults import FindPin, finding_for, import_findings, warning_for

_INCOMPLETE = "The probe stopped early, or its output is incomplete."


def judge(lines: Iterable[str], progress: Progress = SILENT, find_pin: FindPin | None = None) -> Report:
    """Return the report on a probe's output."""
    return ProbeLog(progress, find_pin).read(lines)


def judge_file(path: Path, progress: Progress = SILENT) -> Report:
    """Return the report on a file in which the probe's output was saved."""
    text = read_text(path, "probe's output")
    if MARK not in text:
        raise InputError(f"{path} has no output of the probe.", "Check that this is the job's log.")
    return judge(text.split("\n"), progress)


def blocked(findings: Iterable[Finding]) -> Report:
    """Return the report for a probe that could not be started with a GPU."""
    stage = Stage("gpu", "blocked", 0.0, "the environment cannot get a GPU")
    return Report(verdict="blocked", stages=(stage,), findings=tuple(findings))


class ProbeLog:
    """The events of one run of the probe, as far as they have been read."""

    def __init__(self, progress: Progress = SILENT, find_pin: FindPin | None = None) -> None:
        self.stopped_early = False
        self.last_begun: str | None = None
        self.other_lines: deque[str] = deque(maxlen=200)
        self.speeds: list[Speed] = []
        self._warnings: list[Finding] = []
        self._progress, self._find_pin = progress, find_pin
        self._failed_imports: tuple[FailedImport, ...] = ()
        self._start: Start | None = None
        self._gpus: tuple[SeenGpu, ...] = ()
        self._stages: list[Stage] = []
        self._findings: list[Finding] = []
        self._failures: list[Failure | None] = []
        self._ended = False

    def read(self, lines: Iterable[str]) -> Report:
        """Return the report. Stop early if the GPU code does not fit, which the probe does not judge."""
        for line in lines:
            if not self._read_line(line):
                break
        return self._report()

    def _read_line(self, line: str) -> bool:
        """Handle one line, and return whether to read the next one."""
        match event := parse_event(line):
            case Start() if self._start:
                raise InputError("The log has more than one run of the probe.", "Judge each run separately.")
            case Start():
                self._start = event
            case Begin():
                self.last_begun = event.stage
                self._progress.activity(f"Testing: {event.stage}")
            case Working():
                self._show_progress(event)
            case Done():
                return self._finish_stage(event)
            case End():
                self._ended = True
            case None if line.strip():
                self.other_lines.append(line.rstrip()[:1000])
        return True

    def _report(self) -> Report:
        for finding, failure in import_findings(self._failed_imports, self._find_pin):
            self._findings.append(finding)
            self._failures.append(failure)
        announced = Counter(self._start.stages if self._start else ["start"])
        left = list((announced - Counter(stage.name for stage in self._stages)).elements())
        # Success is never inferred: each stage that was announced must have a result, and the run an end.
        if (left or not self._ended) and not any(found.severity == "error" for found in self._findings):
            self.stopped_early = True
            self._add(Stage(left.pop(0) if left else "end", "fail", 0.0, _INCOMPLETE))
            self._findings.append(finding_for("probe-stopped", _INCOMPLETE, list(self.other_lines)))
        for name in left:
            self._add(Stage(name, "skipped", 0.0, "not reached"))
        return Report(
            verdict=verdict_of([stage.status for stage in self._stages], on_gpu=bool(self._gpus)),
            stages=tuple(self._stages),
            findings=by_severity((*self._findings, *dict.fromkeys(self._warnings))),
            node=self._start.node if self._start else None,
            gpus=self._gpus,
            failures=tuple(filter(None, self._failures)),
        )

    def _finish_stage(self, done: Done) -> bool:
        """Record a stage's result, and return whether to read on."""
        self._gpus = self._gpus or done.facts.gpus
        self.speeds += done.facts.speeds
        self._warnings += [warning_for(warning.code, warning.message) for warning in done.facts.warnings]
        if done.facts.scan is not None:
            stage, findings = _judge_code(done)
            self._add(stage)
            self._findings += findings
            self._failures += map(failure_of_finding, findings)
            return not findings
        self._add(Stage(done.stage, done.status, done.seconds, done.summary))
        self._failed_imports += done.facts.imports
        is_explained = done.code != "command-failed" and any(failure.main for failure in done.facts.imports)
        if done.status in BAD_STATUSES and not is_explained:
            summary = f"Stage {done.stage}: {done.summary}"
            found = finding_for(done.code or "", summary, done.output, done.stack, on_gpu=bool(self._gpus))
            self._findings.append(found)
            if done.status == "fail":
                self._failures.append(read_failure("\n".join(done.output)))
        return True

    def _add(self, stage: Stage) -> None:
        self._stages.append(stage)
        took = "" if stage.status == "skipped" else f"{stage.seconds:.1f} s"
        summary = "" if stage.status in BAD_STATUSES else stage.summary  # a finding reports the failure
        row = f"{stage.name:<10} {stage.status:<7} {took:>8}  {summary}"
        self._progress.outcome(row.rstrip(), stage.status)

    def _show_progress(self, work: Working) -> None:
        state = f"running {', '.join(work.busy)}" if work.busy else "waiting"
        self._progress.detail(f"{work.line} ({state})" if work.line else state)


def _judge_code(done: Done) -> tuple[Stage, list[Finding]]:
    """Return the result of the `gpu-code` stage. The probe only lists the code, and it is judged here."""
    archs = [Sm(arch) for arch in done.facts.archs]
    inspection = check_scan(done.facts.scan, archs=archs)
    # A framework may compile all its code at run time. Its own stage checks that it uses the GPU.
    findings = [finding for finding in inspection.findings if finding.cause != "cpu-only-build"]
    findings = [finding for finding in findings if finding.severity == "error"]
    if findings:
        return Stage(done.stage, "fail", done.seconds, findings[0].message), findings
    if not (archs and inspection.libraries):
        reason = "no compiled GPU code" if archs else "no target GPU to compare the code with"
        return Stage(done.stage, "skipped", done.seconds, reason), []
    return Stage(done.stage, "pass", done.seconds, f"the libraries hold code for SM {listed(archs)}"), []
