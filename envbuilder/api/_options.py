"""Type hints for the API's keywords. scripts/write-plan-options writes them from `Request`."""

from collections.abc import Sequence
from datetime import date
from os import PathLike
from typing import TypedDict

Text = str | int | date | PathLike[str]


class PlanOptions(TypedDict, total=False):
    framework: Text | None
    from_: Text | None
    extra: Text | Sequence[Text] | None
    group: Text | Sequence[Text] | None
    python: Text | None
    cuda: Text | None
    nvcc: bool
    gcc: Text | None
    compile: Text | Sequence[Text] | None
    allow: Text | Sequence[Text] | None
    as_of: Text | None
    with_: Text | Sequence[Text] | None
    with_conda: Text | Sequence[Text] | None
    gpu: Text | Sequence[Text] | None
    driver: Text | None
    host: Text | Sequence[Text] | None
    devices: Text | None
    machine: Text | None
    recipes: Text | Sequence[Text] | None
