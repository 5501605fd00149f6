"""Wrap each function of the API, to check its list arguments and to convert the system's errors."""

import inspect
import os
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, get_origin

from envbuilder.core.errors import InputError
from envbuilder.core.files import system_errors

# Operators, expansions, comments, or a variable that is set before the program's name.
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\[~#\n]|^\s*\w+=")


def public_function(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function so that it accepts a single value for a list, and never raises an OSError."""
    signature = inspect.signature(function)
    lists = [name for name, one in signature.parameters.items() if get_origin(one.annotation) is Sequence]

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        call = signature.bind(*arguments, **keywords)
        for name in lists:
            if name in call.arguments:
                call.arguments[name] = _as_list(call.arguments[name], function.__name__, name)
        with system_errors():
            return function(*call.args, **call.kwargs)

    checked.__module__ = "envbuilder.api"  # where pickle finds it, for a process pool
    return checked


def _as_list(value: object, function: str, parameter: str) -> tuple[str, ...]:
    where = f"{function}(): `{parameter}`"
    if value is None:
        return ()
    if parameter == "command" and isinstance(value, str):
        value = _command_words(value, where)
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
    for item in items:
        if isinstance(item, bool) or not isinstance(item, str | int | os.PathLike) or "\0" in str(item):
            raise InputError(
                f"{where} takes a string or a list of strings, not {item!r:.60}.",
                f"Give {where} as a string.",
            )
    return tuple(os.fspath(item) if isinstance(item, os.PathLike) else str(item) for item in items)


def _command_words(text: str, where: str) -> list[str]:
    """Split a command line into arguments. If it uses shell syntax, run it with `sh -c`."""
    if _SHELL_SYNTAX.search(text):
        return ["sh", "-c", text]
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(
            f"{where} cannot be split into words: {str(error).lower()}.",
            'Pass a list, such as ["python", "train.py"].',
        ) from None
