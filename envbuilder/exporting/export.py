"""Run one export: check the options, make the format's files, get the user's consent, and write the files."""

from importlib import import_module
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from envbuilder.core.paths import in_project, user_path
from envbuilder.environment.render.output_folder import check_folder, write_export
from envbuilder.environment.start.consent import require_consent
from envbuilder.environment.start.options import without_secrets
from envbuilder.exporting.formats import find_format
from envbuilder.exporting.options import Export, ExportOptions
from envbuilder.workspace import Workspace


def export_environment(
    name: str, keywords: dict[str, Any], workspace: Workspace
) -> tuple[list[Path], Export]:
    """Write the format `name`, given the keywords of `api.export`. Return the paths that were written too."""
    chosen, out, prefix = find_format(name, keywords), keywords["out"], keywords["prefix"]
    paths: dict[str, Any] = {
        "out": user_path(out) if out else in_project(chosen.folder),
        "prefix": None if prefix is None else user_path(prefix),
    }
    options = ExportOptions(workspace=workspace, **keywords | paths)
    # Each format's module is imported on use, since they need different large libraries.
    module = import_module(f"envbuilder.exporting.{chosen.module}")
    if name == "bundle":  # a bundle is too large for memory, so its module writes the file
        path, export = module.export_bundle(options)
        return [path], export
    export = getattr(module, f"export_{name}")(options)
    if "cpu" in chosen.options:  # the formats that start commands take [run]
        _, warnings = without_secrets(options.kept_settings)
        export = replace(export, findings=export.findings + warnings)
    if export.needs_consent and not options.trust:
        require_consent(export.needs_consent, options.ask, local=True)
    written = [options.out / file for file in export.files]
    if export.sif:
        check_folder(export.files, options.out)  # fail now, since making the SIF file takes minutes
        written.append(module.make_sif(export.sif, options))
    write_export(export.files, options.out)
    return written, export
