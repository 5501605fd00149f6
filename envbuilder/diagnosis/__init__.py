"""Find the cause of a failure in its log: read the text, extract the facts, score the causes."""

from envbuilder.core.findings import Finding


def explain(text: str) -> tuple[Finding, ...]:
    """Return the faults of the environment that a log shows, the likeliest first."""
    # Imported late: commands need this only after a failure.
    from envbuilder.diagnosis.reading import excerpt_of_text
    from envbuilder.diagnosis.scoring import diagnose

    return diagnose(excerpt_of_text(text)).findings


def explain_failed_command(output: str) -> tuple[Finding, ...]:
    """Return the likeliest fault in the end of a failed command's output, or nothing.

    A mere possibility that the packages are at fault is left out, since most such exceptions are plain bugs.
    """
    first = explain(output)[:1]
    return tuple(one for one in first if one.severity == "error" or not one.cause.startswith("package-"))
