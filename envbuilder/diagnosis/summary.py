"""Present a diagnosis as a table of facts, or as Markdown for a bug report, without names or secrets."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import islice

from envbuilder.core import text
from envbuilder.core.credentials import TOKEN_PREFIX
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


MAX_NAMES = 200

_NOT_NAMES = {"root", "opt", "usr", "local", "data", "tmp", "home", "workspace", "apps", "software"}
_NAME = r"[\w][\w.-]{0,63}"
_HOME = rf"/(?:home\d?|Users|users|scratch|media)/({_NAME})"
# The places where a log reveals a name. Each name found is then removed everywhere.
_NAMES = {
    "<user>": (
        _HOME,
        # On shared disks, a person's folder holds their conda or their dot folders.
        rf"/({_NAME})/(?:(?:ana|mini)conda\d?|miniforge\d?|\.(?:cache|conda|local))/",
        r"(?i)[a-z]:\\+Users\\+([^\\\n:]{1,40})\\",
        rf"(?<![\w.-])({_NAME})@{_NAME}(?::[~/]|[ :]\S{{0,80}}[$#%\]])",
        rf"(?i)\b(?:user(?:name)?|logname)[=:] ?['\"]?({_NAME})",
    ),
    "<host>": (
        rf"\w@({_NAME})(?::[~/]|[ :]\S{{0,80}}[$#%\]])",
        rf"(?i)\b(?:host(?:_?name)?|node(?:list|name)?)['\"]? *[=:] *['\"]?([a-z]{_NAME})",
        rf"(?i)\b(?:master_addr=|srun: error: )([a-z]{_NAME})",
        rf"\[([a-z]{_NAME}):\d{{3,7}}\] ",  # Open MPI's prefix
        rf"(?i)running on this host \(({_NAME})\)",
        rf"(?<![\w.-])({_NAME}):\d+:\d+ \[\d+\]",  # NCCL's prefix
        rf"(?m)^(?:\w{{3}} [ \d]\d \d\d:\d\d:\d\d|Linux) ({_NAME}) (?:\d|\S+:)",  # syslog, uname
    ),
}
_SECRET_KEY = r"token(?!iz)|secret|passw(?:or)?d|api[_-]?key|_key|credential|signature"
_REPLACEMENTS = {
    r"(?<=://)[^\s/@]+@": "<credentials>@",
    rf"(?i)((?:{_SECRET_KEY})\w{{0,20}}['\"]?(?: ?[=:] ?| (?=\S*\d))['\"]?)[^\s'\"&]+": r"\1<secret>",
    r"(?i)\b(bearer|basic) [\w.~+/=-]{8,}": r"\1 <secret>",
    rf"\b(?:{TOKEN_PREFIX})[\w.-]{{10,}}": "<secret>",
    r"\b(?:GPU-|MIG-)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{32,}\b": "<id>",
    r"\b[\w.+-]+@[A-Za-z][\w.-]*": "<user>@<host>",
    # Versions have four parts too, so an address needs a port, an @ or a home network's numbers.
    r"(?<=@)\d+(?:\.\d+){3}|\b\d+(?:\.\d+){3}(?=:\d)|\b(?:192\.168|172\.\d\d)\.\d+\.\d+": "<address>",
    r"(?i)\b((?:on|at|host|ip|addr(?:ess)?)[ =:]+)\d+(?:\.\d+){3}": r"\1<address>",
    r"\b[\w.-]+\.(?:internal|local|lan|corp|cluster|intranet)\b(?!/lib)": "<host>",
    r"(?<=://)(?!(?:\w+\.)?(?:github|nvidia)\.com/)[\w.-]+|(?<=<credentials>@)[\w.-]+": "<host>",
}


def redactor_for(log: str) -> Callable[[str], str]:
    """Return a function that redacts lines of this log."""
    placeholders = {
        match[1].rstrip("."): placeholder
        for placeholder, patterns in _NAMES.items()
        for pattern in patterns
        for match in islice(re.finditer(pattern, log), MAX_NAMES)
        if match[1] not in _NOT_NAMES
    }
    longest_first = sorted(placeholders, key=len, reverse=True)
    names = re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, longest_first))})(?![^\W_]|>)")

    def redact(line: str) -> str:
        line = text.redact(line)
        for pattern, replacement in _REPLACEMENTS.items():
            line = re.sub(pattern, replacement, line)
        line = re.sub(_HOME, lambda home: home[0].removesuffix(home[1]) + "<user>", line)  # beyond MAX_NAMES
        return names.sub(lambda name: placeholders[name[0]], line) if placeholders else line

    return redact
