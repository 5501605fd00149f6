"""Find the cause of a failure in its log: read the text, extract the facts, score the causes."""

from envbuilder.core.findings import Finding


def explain(text: str) -> tuple[Finding, ...]:
    """Return the faults of the environment that a log shows, the likeliest first."""
    # Imported late: commands need this only after a failure.
    from envbuilder.diagnosis.reading import excerpt_of_text
    from envbuilder.diagnosis.scoring import diagnose

    return diagnose(excerpt_of_text(text)).findings
