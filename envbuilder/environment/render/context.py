"""A build context, and writing it as files."""

import shutil
from collections.abc import Mapping
from pathlib import Path

# By path in the context: a file's text, or a file on this machine.
Context = dict[str, str | Path]
Files = Mapping[str, str | bytes | Path]


def write_files(files: Files, folder: Path) -> None:
    """Write the files into a folder of ours. Bytes that start with `#!` become executable."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, path)
        elif isinstance(content, bytes):
            path.touch(0o777 if content.startswith(b"#!") else 0o666)
            path.write_bytes(content)
        else:
            path.write_text(content, encoding="utf-8")
