"""Take user names, host names, addresses and secrets out of lines that will be published."""

import re
from collections.abc import Callable
from itertools import islice

from envbuilder.core import text
from envbuilder.core.credentials import TOKEN_PREFIX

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
