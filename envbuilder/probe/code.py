"""The stage that lists the environment's GPU code. The `smoke` package judges the list, outside the probe."""

from __future__ import annotations

from .config import Task
from .events import Outcome
from .locate import package_folders, wheel_folders
from .scan import scan_folders


def list_gpu_code(task: Task) -> Outcome:
    config = task.config
    # In a user's own Python, scan only the frameworks and NVIDIA's wheels. The rest may never be loaded.
    folders = [config.prefix] if config.prefix else [*package_folders(config.modules), *wheel_folders()]
    named = [] if config.archs_assumed else config.archs
    facts = {"scan": scan_folders(folders), "archs": task.gpu_archs or named}
    return Outcome("skipped", "listed; only envbuilder can judge it", facts=facts)
