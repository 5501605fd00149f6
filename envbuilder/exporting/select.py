"""Select the environment to export. The engine is asked only for what a lock cannot tell."""

from envbuilder.engine.container_spec import container_user
from envbuilder.environment.find import choose_environment
from envbuilder.environment.kinds import Folder, Image
from envbuilder.exporting.model import ExportOptions, Reference
from envbuilder.model.lock import Lock, pushed_image
from envbuilder.model.lockfile import existing_lock


def chosen_environment(options: ExportOptions) -> Image | Folder:
    return choose_environment(options.image, options.workspace, prefix=options.prefix)


def chosen_lock(options: ExportOptions) -> Lock:
    """Return the lock to export, which need not have been built."""
    if not (options.image or options.prefix) and (lock := existing_lock()):
        return lock
    return chosen_environment(options).lock


def chosen_image(options: ExportOptions) -> Image:
    return chosen_environment(options).as_image("This format")


def chosen_reference(options: ExportOptions) -> Reference:
    """Return the image by the name that it was pushed under, if any, and else by its name on this engine."""
    from envbuilder.engine.image_names import check_name

    if options.pushed_as is not None:
        check_name(options.pushed_as, "--pushed-as", with_digest=True)
        return Reference(options.pushed_as, chosen_lock(options), True, *container_user({}))
    if not options.image and (lock := existing_lock()) and (pushed := pushed_image(lock)):
        return Reference(pushed, lock, True, *container_user({}))
    from envbuilder.engine.client import connect, engine_errors

    image = chosen_image(options)
    with engine_errors():
        return Reference(image.name, image.lock, False, *container_user(connect().info()))
