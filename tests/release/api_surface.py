"""Describes `envbuilder.api`: each function's parameters, and each class's attributes."""

import inspect
import json
from typing import get_type_hints

from envbuilder import api

# These serve the command line alone, and docs/api.md does not promise them.
UNDOCUMENTED = {"launch", "default_cause", "leaves_something_out"}


def parameters(function):
    found = [p for p in inspect.signature(function).parameters.values() if p.name not in UNDOCUMENTED]
    named = [p for p in found if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return {
        "positional": [p.name for p in found if p.kind == p.POSITIONAL_OR_KEYWORD],
        "keywords": [p.name for p in named],
        "required": [p.name for p in named if p.default is p.empty],
        "more_arguments": any(p.kind == p.VAR_POSITIONAL for p in found),
        "more_keywords": any(p.kind == p.VAR_KEYWORD for p in found),
    }


def attributes(kind):
    inherited = dir(BaseException) if issubclass(kind, BaseException) else ()
    names = {*dir(kind), *get_type_hints(kind)}.difference(inherited)
    return sorted(name for name in names if not name.startswith("_"))


def promised(kind):
    """A result promises the keys of its JSON, and `ok`."""
    return sorted(set(attributes(kind)) - UNDOCUMENTED - (set(getattr(kind, "_not_in_json", ())) - {"ok"}))


if __name__ == "__main__":
    public = {name: getattr(api, name) for name in sorted(api.__all__)}
    functions = {name: parameters(item) for name, item in public.items() if inspect.isfunction(item)}
    classes = {name: promised(item) for name, item in public.items() if inspect.isclass(item)}
    print(json.dumps({"functions": functions, "classes": classes}))
