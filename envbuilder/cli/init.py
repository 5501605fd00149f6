"""`envbuilder init`."""

from pathlib import Path

from envbuilder import api
from envbuilder.cli.options import PlanOptions, SharingOptions, option_groups
from envbuilder.cli.output import JsonFlag, VerboseFlag, say
from envbuilder.cli.plan import show_plan
from envbuilder.core.paths import project_root


@option_groups
def command(
    options: PlanOptions, sharing: SharingOptions, verbose: VerboseFlag = False, json: JsonFlag = False
) -> None:
    """Save the options of `plan` in ./envbuilder.toml, for `plan`, `lock` and `build` to follow.

    \b
    Examples:
      envbuilder init --from .
      envbuilder init --from . --caches --volume /data:ro --env WANDB_API_KEY    # saved for `run`
      envbuilder init --framework pytorch --with scipy --gpu A100 --driver 570
    """
    around = project_root()
    show_plan(api.init(**vars(options), **vars(sharing)), json)
    if around != Path.cwd():
        say(f"This folder is now a project of its own, and no longer part of the one in {around}.", err=True)
    if not json:
        say("Wrote envbuilder.toml. Next: `envbuilder build`.", bold=True)
