"""Find the packages that a project imports and that a resolution lacks."""

from collections.abc import Iterable, Mapping, Sequence

from envbuilder.planning.constraints import is_installed, with_plain_names


def still_missing(imported: Iterable[Sequence[str]], versions: Mapping[str, str]) -> list[str]:
    """Return the usual package of each import that none of the installed ones holds."""
    versions = with_plain_names(versions)
    lacking = (holders for holders in imported if not any(is_installed(one, versions) for one in holders))
    return list(dict.fromkeys(holders[0] for holders in lacking))
