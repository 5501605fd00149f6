"""The address of a submodule that a plain `git clone` has left empty."""

import os
from pathlib import Path

from envbuilder.sources.local_tree import ask_git


def submodule_address(folder: Path, root: Path) -> str | None:
    """Return pip's address for a folder that is in one of the repository's submodules, at its commit."""
    if not (root / ".gitmodules").is_file():
        return None
    listing = ask_git(root, "config", "--file", ".gitmodules", "--null", "--list") or ""
    values = dict(entry.partition("\n")[::2] for entry in listing.split("\0"))
    inside = Path(os.path.relpath(folder, root))
    for key, path in values.items():
        url = values.get(f"{key.removesuffix('.path')}.url", "")
        # As with git itself, a cloned project may not name a repository on this machine.
        is_remote = url.startswith(("https://", "http://", "ssh://", "git://", "git@"))
        if key.endswith(".path") and inside.is_relative_to(path) and is_remote:
            commit = (ask_git(root, "rev-parse", "--verify", "--quiet", f"HEAD:./{path}") or "").strip()
            return f"git+{url}@{commit}#subdirectory={inside.relative_to(path)}" if commit else None
    return None
