"""Present a diagnosis as a table of facts, or as Markdown for a bug report."""

import re
from collections import Counter
from collections.abc import Callable

from envbuilder.diagnosis.advice import NextStep
from envbuilder.diagnosis.case import Diagnosis
from envbuilder.diagnosis.facts import LogFacts
from envbuilder.model.host import Device


def headline(diagnosis: Diagnosis) -> str | None:
    """Return what to say about a log that gives no finding, or None if there are findings."""
    if diagnosis.unexplained:
        return "The run failed, and envbuilder does not know why. These lines show the failure:"
    return None if diagnosis.findings else "No fault found in the environment."


def fact_table(facts: LogFacts) -> list[tuple[str, str]]:
    """Return a label and a value for each fact that the log shows."""
    host = facts.host
    counted = Counter(map(_describe, host.gpus))
    supported = f"for CUDA up to {host.driver_cuda}" if host.driver_cuda else None
    rows = {
        "GPU": "; ".join(gpu if count == 1 else f"{count} x {gpu}" for gpu, count in counted.items()),
        "Driver": ", ".join(str(part) for part in (host.driver, supported) if part),
        "Framework": facts.framework and f"{facts.framework.name} {facts.version or ''}".strip(),
        "Built with": facts.runtime,
        "Toolkit": facts.toolkit or (None if facts.runtime else facts.stated_cuda),
        "cuDNN": facts.cudnn or facts.cudnn_installed,
        "gcc": facts.gcc,
    }
    return [(name, str(value)) for name, value in rows.items() if value]


def as_markdown(diagnosis: Diagnosis, step: NextStep | None, redact: Callable[[str], str]) -> str:
    """Return a bug report. The log's words appear only inside fences, where they cannot act as markup."""
    parts = ["## Diagnosis by envbuilder"]
    if rows := fact_table(diagnosis.facts):
        parts.append("\n".join(f"- {name}: {value}" for name, value in rows))
    for finding in diagnosis.findings:
        parts += [f"### {finding.cause} ({finding.confidence})", redact(finding.message)]
        if finding.evidence:
            parts.append(_fenced("\n".join(map(redact, finding.evidence)), "text"))
        parts += finding.fix.split("\n")
    if verdict := headline(diagnosis):
        parts.append(verdict)
    if diagnosis.unexplained:
        parts.append(_fenced("\n".join(map(redact, diagnosis.unexplained)), "text"))
    parts += map(redact, diagnosis.notes)
    if step:
        parts += [step.message, *([_fenced(step.command, "sh")] if step.command else [])]
    return "\n\n".join(parts)


def _describe(gpu: Device) -> str:
    sm = f"SM {gpu.compute_capability or 'unknown'}"
    return f"{gpu.name} ({sm})" if gpu.name else sm


def _fenced(text: str, language: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"
