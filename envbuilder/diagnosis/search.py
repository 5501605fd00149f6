"""Look on the index for the releases that have what a log's failure lacks, for `diagnose --search`."""

import re

from envbuilder.core.errors import UnavailableError
from envbuilder.core.progress import Progress
from envbuilder.diagnosis.facts import LogFacts
from envbuilder.diagnosis.failure import Failure
from envbuilder.diagnosis.releases import SEARCH_SECONDS, Releases, Span, private_packages
from envbuilder.diagnosis.wheel_names import is_searchable
from envbuilder.model.lock import Lock
from envbuilder.sources.sources import Sources

# A development version, or the folder that `pip list` shows after an editable package.
_BUILT_LOCALLY = re.compile(r"\.dev\d|\+(?!c[pu])\w|\d +(?:/|[A-Z]:\\)")


class IndexSearch:
    """One search. `notes` says afterwards why it found nothing, if it did not."""

    def __init__(self, sources: Sources, lock: Lock | None, progress: Progress) -> None:
        self._sources, self._lock, self._progress = sources, lock, progress
        self.notes = ["No search was made: the log shows no missing name that a release could have."]

    def __call__(self, failure: Failure, facts: LogFacts) -> Span | None:
        if not is_searchable(failure):
            return None
        listed = {name: one.version for name, one in facts.packages.items()}
        private = {name for name, one in facts.packages.items() if _BUILT_LOCALLY.search(one.line)}
        private |= private_packages(self._lock) if self._lock else set()
        releases = Releases(self._sources, listed, frozenset(private), self._progress)
        try:
            span = releases.search(failure)
        except TimeoutError:
            raise UnavailableError(
                f"The search of the index did not end within {SEARCH_SECONDS:g} s.",
                "Run the command again; it goes on from the releases that it has read.",
                cause="network",
            ) from None
        if span:
            self.notes = []
        elif any(map(releases.may_look_up, [failure.owner] if failure.owner else failure.suspects)):
            self.notes = [f"The wheels that were read do not show which release has `{failure.missing}`."]
        else:
            self.notes = [
                f"No search was made: the package of `{failure.holder or failure.missing}` is not known "
                "to be public. If it is, add its traceback and the output of `pip list` to the log."
            ]
        return span
