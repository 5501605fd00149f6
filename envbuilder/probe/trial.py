"""The `framework` stage: run a recipe's smoke.py, and judge what it reports.

The script defines `run(trial)`. It passes only if it has called `loaded`, `ran_on`, `check_reference` (or
`compare`) and `train`. It imports its framework inside `run`, after setting any variable that stops memory
preallocation. Where the environment has nvcc, the script's optional `check_extension(trial)` is called too.
reference.py defines the network that `check_reference` expects.
"""

from __future__ import annotations

import math
import subprocess
import sys
import warnings
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Callable

from . import reference
from .compiler_errors import first_error
from .config import Task
from .events import Outcome
from .faults import Fault, expect_close, flatten
from .limits import confine_this_task

REQUIRED_FALL = 0.2  # the loss must fall by this share of its first value


class Trial:
    """What a recipe's smoke.py reports its results to. Each method raises a Fault for a wrong result."""

    def __init__(self, on_gpu: bool, locked_version: str | None = None, archs: tuple[str, ...] = ()) -> None:
        self.on_gpu = on_gpu  # whether to compute on the GPU, which is always number 0
        self.archs = archs  # the environment's targets, such as `8.6`; empty with --local
        # The network of reference.py, as nested lists.
        self.images = reference.nested(reference.IMAGES, reference.IMAGE_SHAPE)  # NCHW, 2x3x6x6
        self.filters = reference.nested(reference.FILTER_VALUES, reference.FILTER_SHAPE)  # OIHW, 4x3x3x3
        self.weights = reference.nested(reference.WEIGHTS, reference.WEIGHT_SHAPE)  # 64x5
        self.targets = reference.nested(reference.TARGETS, reference.TARGET_SHAPE)  # 2x5
        self.rate = 0.02  # plain gradient descent converges at this rate
        self._locked_version = locked_version
        self._done: dict[str, str] = {}
        self._notes: list[str] = []

    def loaded(self, version: str) -> None:
        """Report that the framework is imported, and its package's version."""
        locked = self._locked_version
        if locked and _release(version) != _release(locked):
            raise Fault("version-mismatch", f"The framework is version {version}; the lock says {locked}.")
        self._done["loaded"] = str(version)

    def ran_on(self, device: object, *, is_gpu: bool) -> None:
        """Report the device on which a result was computed, by the framework's name for it."""
        if self.on_gpu and not is_gpu:
            raise Fault("cpu-fallback", f"The framework was asked for the GPU but computed on {device}.")
        self._done["ran_on"] = f"on {device}"

    def check_reference(self, outputs: Any, filter_gradient: Any, weight_gradient: Any) -> None:
        """Check the network's outputs and gradients before any training, as arrays or nested lists."""
        self.check_outputs(outputs)
        _, *expected = reference.evaluate(reference.FILTER_VALUES, reference.WEIGHTS)
        self.compare("The gradient of the convolution", filter_gradient, expected[1])
        self.compare("The gradient of the matrix product", weight_gradient, expected[2])

    def check_outputs(self, outputs: Any) -> None:
        """Check the network's outputs alone, for a package that computes no gradients."""
        expected = reference.evaluate(reference.FILTER_VALUES, reference.WEIGHTS)[1]
        self.compare("The forward pass", outputs, expected)

    def compare(self, what: str, actual: Any, expected: Any, tolerance: float = reference.TOLERANCE) -> None:
        """Check a result against one from the CPU, for a framework that cannot express the network."""
        expect_close(what, actual, expected, tolerance)
        self._done["compare"] = "numbers match"

    def train(self, step: Callable[[], Any], steps: int = 30) -> None:
        """Check that the loss falls. `step` does one step of training, and returns the loss."""
        losses = []
        for number in range(1, steps + 1):
            (loss,) = flatten(step())
            if not math.isfinite(loss):
                raise Fault("wrong-numbers", f"The loss is {loss} at training step {number}.")
            losses.append(loss)
        course = f"from {losses[0]:.3g} to {losses[-1]:.3g} in {steps} steps"
        if losses[-1] >= losses[0] - REQUIRED_FALL * abs(losses[0]):
            raise Fault("loss-not-falling", f"The loss went {course}.")
        self._done["train"] = f"loss fell {course}"

    def extension(self, load: Callable[[], Any]) -> Any:
        """Return the module that `load` compiles and imports. If compiling fails, print the first error."""
        try:
            module = load()
        except Exception as error:
            lines = first_error(str(error).splitlines())
            if not lines:
                raise
            print(*lines, sep="\n")
            raise Fault("extension-not-compiled", "A small CUDA extension did not compile.") from None
        self._done["extension"] = "built a CUDA extension"
        return module

    def loaded_only(self, what: str) -> None:
        """Report that a package with no CPU mode only loaded `what`. This never passes on a GPU."""
        self._done["compiled_only"] = f"has no CPU mode; loaded {what}"

    def compiled_only(self, what: str) -> None:
        """Report that a framework with no CPU mode compiled `what`. This never passes on a GPU."""
        self._done["compiled_only"] = f"has no CPU mode; compiled {what}"

    def does_not_train(self) -> None:
        """Report that the package only runs models or processes data, so `train` does not apply."""
        self._done["does_not_train"] = ""

    def note(self, text: str) -> None:
        """Add a few words to the stage's summary, such as why a check does not apply."""
        self._notes.append(text)

    def conclude(self) -> str:
        """Return a summary of the checks, or raise if the script left one out. The probe calls this."""
        needed = ["loaded", "ran_on", "compare", *([] if "does_not_train" in self._done else ["train"])]
        if "compiled_only" in self._done and not self.on_gpu:
            needed = ["loaded", "compiled_only"]
        missing = [name for name in needed if name not in self._done]
        if missing:
            raise Fault("recipe-incomplete", f"The recipe's smoke.py never called {', '.join(missing)}.")
        shown = ", ".join(self._done[name] for name in (*needed, "extension") if name in self._done)
        return "; ".join([shown, *self._notes])


def run_framework(task: Task) -> Outcome:
    """Run a recipe's smoke.py as the stage `framework`."""
    is_unconfined = task.config.script_limits and not confine_this_task(task.config.script_limits)
    script = Path(f"smoke-{task.subject}.py").absolute()  # a real file: JIT decorators read their source
    script.write_text(task.config.scripts[task.subject], encoding="utf-8")
    module = sys.modules["envbuilder_smoke"] = ModuleType("envbuilder_smoke")  # and look their module up
    module.__file__ = str(script)
    exec(compile(script.read_bytes(), str(script), "exec", dont_inherit=True), vars(module))
    run = vars(module).get("run")
    if run is None:
        raise Fault("recipe-incomplete", "The recipe's smoke.py defines no `run(trial)`.")
    trial = Trial(bool(task.gpus), task.config.versions.get(task.subject), tuple(task.config.archs))
    if is_unconfined:
        trial.note("it was not confined")
    run(trial)
    _check_standard_library(task.subject)
    if task.config.nvcc and task.config.prefix and "check_extension" in vars(module):
        module.check_extension(trial)
    return Outcome("pass", f"{task.subject} {trial.conclude()}")


def _release(version: str) -> list[str]:
    """Return a version's release parts: 2.4.1+cu121, 2.4.1.post117 and 2.4.1.0 are all 2.4.1."""
    parts = str(version).split("+")[0].split(".post")[0].split(".")
    while parts and parts[-1] == "0":
        parts.pop()
    return parts


_OWN_TESTS = ("_test", "_xx", "xx", "_ctypes_test")  # the modules with which CPython tests itself


def _check_standard_library(framework: str) -> None:
    """Raise if a compiled module of the standard library no longer loads after a framework's import.

    A framework may load the system's copy of a library, such as libstdc++, where a module needs a newer one.
    """
    folders = [Path(entry) for entry in sys.path if Path(entry).name == "lib-dynload"]
    names = sorted({path.name.partition(".")[0] for folder in folders for path in folder.glob("*.so")})
    for name in (name for name in names if not name.startswith(_OWN_TESTS)):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # some are deprecated
                import_module(name)
        except ImportError as error:
            if subprocess.run([sys.executable, "-c", f"import {name}"], capture_output=True).returncode == 0:
                message = f"`import {name}` works alone, but fails after {framework} is imported: {error}."
                raise Fault("library-clash", message) from None
