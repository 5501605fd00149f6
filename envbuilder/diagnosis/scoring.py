"""Score each possible cause by a log's messages and facts. A weight runs from 0 to 100.

1. Each known message gives its causes a weight (`catalog.py`). The last exception's shape adds one cause.
2. Each of the planner's rules that the facts break adds to its cause (`checks.py`).
3. Circumstances, such as a container or a full GPU, move an ambiguous message, but never make it certain.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from envbuilder.core.causes import causes
from envbuilder.core.findings import Severity
from envbuilder.diagnosis import checks
from envbuilder.diagnosis.blame import Blame, blame, own_code_note
from envbuilder.diagnosis.case import (
    Case,
    Confidence,
    Diagnosis,
    RatedFinding,
    SignatureMatch,
    match_signatures,
    names_and_tags,
)
from envbuilder.diagnosis.catalog import Signature, all_patterns
from envbuilder.diagnosis.checks import FATAL, MODERATE, STRONG, WEAK, BrokenRule
from envbuilder.diagnosis.checkup import Checkup
from envbuilder.diagnosis.facts import LogFacts, extract_facts
from envbuilder.diagnosis.failure import Failure, read_failure
from envbuilder.diagnosis.fixes import fix_for
from envbuilder.diagnosis.patterns import Text

if TYPE_CHECKING:
    from envbuilder.diagnosis.releases import Span

# Looks on the index for the releases that have what a failure lacks.
Search = Callable[[Failure, LogFacts], "Span | None"]

CERTAIN = 90
LIKELY = 60
POSSIBLE = 20
SPECIFIC = 40  # a known message of this weight says more than the shape of its line
MAX_FINDINGS = 4
MAX_FAILURE_LINES = 6
MESSAGE_CHARACTERS = 400

_ABOUT_GPU = re.compile(r"(?i)\b(?:cu(?:da|dnn|blas)|nccl|nvcc|nvidia|gpu)")
# Words such as "it works" elsewhere in a report do not outweigh these.
_CRASH = re.compile(r"(?i)traceback|segmentation|core dumped|terminate called|signal|SIG[A-Z]{3}")


class _Candidate(Struct, frozen=True):
    """A possible cause, with its strongest message and its strongest broken rule."""

    cause: str
    weight: int
    match: SignatureMatch | None
    rule: BrokenRule | None
    shape: Blame | None = None  # in place of the other two

    def narrowed(self, case: Case) -> Case:
        """Return the case with the message and the package of this cause."""
        case = case.about(self.match)
        return replace(case, package=self.rule.package) if self.rule and self.rule.package else case


def diagnose(excerpt: str, checkup: Checkup | None = None, search: Search | None = None) -> Diagnosis:
    """Return the causes that a log shows, together with what a check-up of its machine found."""
    text = Text(f"{excerpt}\n{checkup.listing}" if checkup else excerpt, all_patterns())
    matches = match_signatures(text)
    tags = names_and_tags(matches)
    facts = extract_facts(
        text, windows="windows-driver" in tags, known_host=checkup.host if checkup else None
    )
    tags |= _fact_tags(facts)
    matches = [match for match in matches if match.applies_given(tags)]
    case = Case(text, facts, frozenset(tags))
    broken = [*checks.check_versions(facts, tags), *checks.check_packages(case, matches)]
    if checkup:
        broken += [BrokenRule(finding, CERTAIN) for finding in checkup.host_faults]
        # A log that names no framework, such as an engine's, is not about this Python.
        if facts.framework or not excerpt:
            broken += [BrokenRule(finding, FATAL) for finding in checkup.package_faults]
    candidates = _candidates(facts, matches, tags, broken)
    failure = read_failure(excerpt, facts.packages)
    known = _known_messages(failure, tags) if failure else []
    if failure and not any(map(_is_specific, known)) and not _follows_from_gpu_fault(failure, candidates):
        candidates = _with_shape(candidates, blame(failure, search(failure, facts) if search else None))
    candidates = _shortlist(candidates)
    findings = tuple(_finding(candidate, case) for candidate in candidates)
    unexplained = () if findings else _failure_lines(matches, tags, failure, known)
    notes = _notes(facts, matches, candidates, failure if unexplained else None) if excerpt else ()
    if candidates:
        case = candidates[0].narrowed(case)
    shaped = failure if candidates and candidates[0].shape else None
    return Diagnosis(
        facts, findings, (*notes, *(checkup.notes if checkup else ())), case, unexplained, shaped
    )


def _known_messages(failure: Failure, tags: set[str]) -> list[Signature]:
    """Return the signatures that match the failure's own message."""
    start = max(failure.text.rfind(failure.lines[0][:40]), 0) if failure.lines else 0
    message = failure.text[start : start + MESSAGE_CHARACTERS]
    matches = match_signatures(Text(message, all_patterns()))
    return [match.signature for match in matches if match.applies_given(tags)]


def _is_specific(row: Signature) -> bool:
    return max(row.causes.values(), default=0) >= SPECIFIC or _blames_the_program(row)


def _follows_from_gpu_fault(failure: Failure, candidates: list[_Candidate]) -> bool:
    """Return whether an exception of no known shape is better explained by the other messages of the log."""
    is_explained = any(one.match and one.weight >= SPECIFIC for one in candidates)
    return failure.kind == "other" and (is_explained or bool(_ABOUT_GPU.search(failure.message)))


def _blames_the_program(row: Signature) -> bool:
    return bool(row.note) and "own-bug" in row.tags


def _with_shape(candidates: list[_Candidate], shape: Blame | None) -> list[_Candidate]:
    """Add the candidate that the failure's shape gives, unless its cause weighs more already."""
    if not shape or any(one.cause == shape.finding.cause and one.weight > shape.weight for one in candidates):
        return candidates
    others = [candidate for candidate in candidates if candidate.cause != shape.finding.cause]
    return [*others, _Candidate(shape.finding.cause, shape.weight, None, None, shape)]


def _fact_tags(facts: LogFacts) -> set[str]:
    """Return the tags that follow from the facts, which a row's `needs` and `unless` may name."""
    host = facts.host
    tags = {"gpu-known", "gpu-wanted"} if host.gpus or host.driver or host.driver_cuda else set()
    if facts.framework:
        tags |= {"framework-known", facts.framework.name}
    if facts.build_covers_gpus:
        tags.add("gpu-covered")
    return tags


def _failure_lines(
    matches: list[SignatureMatch], tags: set[str], failure: Failure | None, known: list[Signature]
) -> tuple[str, ...]:
    """Return the lines that show a failed run, unless a known bug of the program explains it."""
    is_own_bug = any(_blames_the_program(match.signature) for match in matches)
    if failure and failure.lines:
        # After a kernel's fault, every later call to CUDA fails too.
        follows = is_own_bug and (
            failure.exception == "ChildFailedError" or _ABOUT_GPU.search(failure.message)
        )
        return () if follows or any(map(_blames_the_program, known)) else failure.lines
    failed = [match for match in matches if {"unexplained", "run-failed"} & set(match.signature.tags)]
    has_crashed = any(_CRASH.search(line) for match in failed for line in match.quotes)
    if is_own_bug or ("run-succeeded" in tags and not has_crashed):
        return ()
    return tuple(dict.fromkeys(line for match in failed for line in match.quotes))[:MAX_FAILURE_LINES]


def _candidates(
    facts: LogFacts, matches: list[SignatureMatch], tags: set[str], broken: list[BrokenRule]
) -> list[_Candidate]:
    shifts: Counter[str] = Counter()
    for match in matches:
        shifts.update(match.signature.shifts)
    shifts["out-of-memory"] += MODERATE * facts.gpu_full
    shifts["driver-too-old"] -= MODERATE * checks.driver_is_known_to_fit(facts)
    shifts["cpu-only-build"] -= POSSIBLE * bool(facts.runtime)
    if all(rule.finding.cause != "arch-not-in-build" for rule in broken):
        shifts["arch-not-in-build"] -= WEAK * checks.gpus_are_known_to_fit(facts)
    named = [cause for match in matches for cause in match.signature.causes]
    candidates = []
    for cause in dict.fromkeys([*named, *(rule.finding.cause for rule in broken)]):
        messages = {each.signature.causes[cause]: each for each in matches if cause in each.signature.causes}
        rules = {rule.weight: rule for rule in reversed(broken) if rule.finding.cause == cause}
        message_weight, rule_weight = max(messages, default=0), max(rules, default=0)
        weight = _weight(message_weight, rule_weight, shifts[cause], tags)
        candidates.append(_Candidate(cause, weight, messages.get(message_weight), rules.get(rule_weight)))
    return candidates


def _weight(message_weight: int, rule_weight: int, shift: int, tags: set[str]) -> int:
    """Return a cause's weight. `shift` is the evidence for or against it in the rest of the log."""
    if max(message_weight, rule_weight) >= CERTAIN:
        return message_weight + rule_weight
    if message_weight:  # only a broken rule makes an ambiguous message certain
        return min(message_weight + shift, CERTAIN - 1) + rule_weight
    # With no message, a weak rule counts only if something failed.
    if rule_weight < STRONG and ("failure" not in tags or "plain-exception" in tags):
        return 0
    weight = rule_weight + min(shift, 0) - MODERATE * bool(tags & {"gpu-worked", "own-bug"})
    return min(weight, LIKELY - 1) if "run-succeeded" in tags else weight


def _shortlist(candidates: list[_Candidate]) -> list[_Candidate]:
    """Return the causes worth reporting, best first. If one is likely, much weaker ones are dropped."""
    ranked = sorted((each for each in candidates if each.weight >= POSSIBLE), key=lambda each: -each.weight)
    if ranked and ranked[0].weight >= LIKELY:
        floor = min(ranked[0].weight - 30, LIKELY)
        ranked = [candidate for candidate in ranked if candidate.weight >= floor]
    return ranked[:MAX_FINDINGS]


def _finding(candidate: _Candidate, case: Case) -> RatedFinding:
    weight, cause, match = candidate.weight, causes()[candidate.cause], candidate.match
    confidence: Confidence = "certain" if weight >= CERTAIN else "likely" if weight >= LIKELY else "possible"
    severity: Severity = "warning" if confidence == "possible" else "error"
    if candidate.shape:
        found = candidate.shape.finding
        fix = f"To settle it: {cause.check}\n{found.fix}" if confidence == "possible" else found.fix
        return RatedFinding(found.cause, found.message, fix, found.evidence, severity, confidence)
    message: list[str] = []
    evidence: list[str] = []
    own_fix = ""
    if match:
        weights = match.signature.causes
        message.append(match.says)
        evidence += match.quotes
        if candidate.cause == max(weights, key=weights.__getitem__):
            own_fix = match.fix
        if len(weights) > 1 and not candidate.rule:
            lead = "One possible" if confidence == "possible" else "The likely"
            message.append(f"{lead} cause: {cause.suspicion}.")
    if candidate.rule:
        message.append(candidate.rule.finding.message)
        evidence += candidate.rule.finding.evidence
    exact = fix_for(
        candidate.cause,
        candidate.narrowed(case),
        match.signature.name if match else None,
        general=not own_fix,
    )
    by_rule = candidate.rule.finding.fix if candidate.rule else ""
    fix = "\n".join(filter(None, [by_rule, exact])) or own_fix or cause.fix
    if candidate.cause == "out-of-memory":
        evidence += case.facts.evidence("used_mib")
    if confidence == "possible" and cause.check:
        fix = f"To settle it: {cause.check}\n{fix}"
    quotes = tuple(dict.fromkeys(evidence))
    return RatedFinding(candidate.cause, " ".join(message), fix, quotes, severity, confidence)


def _notes(
    facts: LogFacts, matches: list[SignatureMatch], candidates: list[_Candidate], failure: Failure | None
) -> tuple[str, ...]:
    # A fault in the environment can raise any exception, so if one is likely the program is not blamed.
    at_fault = any(candidate.weight >= LIKELY for candidate in candidates)
    hidden_tags = {"own-bug"} if at_fault else set()
    if candidates:
        hidden_tags.add("unexplained")
    rows = [match.signature for match in matches if hidden_tags.isdisjoint(match.signature.tags)]
    notes = tuple(dict.fromkeys(row.note for row in rows if row.note))
    if failure and failure.exception and not notes:
        return (own_code_note(failure),)
    if notes or candidates:
        return notes
    has_versions = bool(set(facts.lines) - {"version"})
    rest = "the versions that it shows do not conflict" if has_versions else "names no driver or CUDA version"
    return (f"The log has no known error of a GPU environment, and {rest}.",)
