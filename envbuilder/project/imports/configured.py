"""Find the project's modules that a script loads by name from its configuration file."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from envbuilder.project.imports.entry_points import text_or_empty
from envbuilder.project.imports.modules import OwnModules
from envbuilder.project.imports.syntax import Import, When

_MAX_CONFIGURATIONS = 5

_CONFIGURATION = re.compile(r"""^[^#\n]*?["']([\w./-]{1,200}\.(?:ya?ml|json))["']""", re.MULTILINE)
# A whole value such as `target: lab.models.unet.UNet`, in YAML or JSON.
_CLASS_NAME = re.compile(
    r"""^[^#\n]*?:[ \t]*["']?((?:\w+\.)+)[A-Za-z]\w*["']?,?[ \t]*(?:#.*)?$""", re.MULTILINE
)


def configured_imports(root: Path, script: PurePosixPath, modules: OwnModules) -> Iterator[Import]:
    """Yield an import for each module named in the configuration files that the script's text names.

    Each import has the line of the script that names the file. A script that names many files
    chooses among them, so none of them is certain to be loaded.
    """
    text = text_or_empty(root / script)
    named = [match for match in _CONFIGURATION.finditer(text) if not re.search(r"^/|\.\./", match[1])]
    for match in named if len(named) <= _MAX_CONFIGURATIONS else ():
        line = text.count("\n", 0, match.end()) + 1
        for prefix in dict.fromkeys(_CLASS_NAME.findall(text_or_empty(root / match[1]))):
            if modules.module_file(module := prefix.rstrip(".")):
                yield Import(module, "", line, When.AS_SCRIPT)
