"""Install a managed environment."""

import shutil
from pathlib import Path

from envbuilder.environment.install import manifest, ownership
from envbuilder.environment.install.folder_steps import FolderInstaller
from envbuilder.model.lock import Lock
from envbuilder.sources import store
from envbuilder.workspace import Workspace


def install_managed(lock: Lock, prefix: Path, workspace: Workspace) -> None:
    """Install the lock, unless another command does so first."""
    with store.locked(prefix.with_suffix(".install")), store.in_use():
        if prefix.with_suffix(".index").exists() and prefix.exists():
            return
        shutil.rmtree(prefix, ignore_errors=True)
        installer = FolderInstaller(lock, prefix, workspace, lambda _: None)
        with installer.log:
            installer.download(check_local_packages=True)
            ownership.add_to_journal(prefix, ())
            installer.run()
        ownership.move(prefix / ownership.WORK / "envbuilder", prefix / "envbuilder")
        shutil.rmtree(prefix / ownership.WORK)
        manifest.write(prefix, manifest.describe(prefix))
        prefix.with_suffix(".index").touch()
