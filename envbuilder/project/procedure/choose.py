"""Choose one way through a project's instructions, and mark every other step with the reason to skip it."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from envbuilder.compat.packages import conda_table, wheel_table
from envbuilder.core.errors import InputError
from envbuilder.project.frameworks import cuda_in
from envbuilder.project.model import Project
from envbuilder.project.procedure.model import Skip, Step, name_in
from envbuilder.project.procedure.table import vocabulary
from envbuilder.project.readers.lists import is_auxiliary_list, is_environment_file, read_list

_INSTALL_SECTION, _INSTALL_SECTION_OF_ONE_USE, _OTHER_SECTION = range(3)
_MAX_COMPARED = 200


def choose_steps(steps: Sequence[Step], root: Path) -> list[Step]:
    """Return the steps of the README and its pages, with `skipped` set on those that are not followed."""
    chosen = [_judged_alone(step, root) for step in steps]
    rules: Sequence[tuple[Skip, Callable[[list[Step]], Iterator[Step]]]] = (
        (Skip.OTHER_USE, _outside_installation),
        (Skip.ALTERNATIVE, _other_pages),
        (Skip.ALTERNATIVE, _other_ways),
        (Skip.ALTERNATIVE, _other_cuda_versions),
        (Skip.ALTERNATIVE, _other_environments),
        (Skip.ALTERNATIVE, _repetitions),
    )
    for reason, rule in rules:
        skipped = set(map(id, rule([step for step in chosen if not step.skipped and step.kind != "run"])))
        chosen = [replace(step, skipped=reason) if id(step) in skipped else step for step in chosen]
    return _without_branch_pins(list(_without_runs_of_other_uses(chosen)))


def choose_script_steps(steps: Sequence[Step], root: Path) -> list[Step]:
    """Do the same for a file that runs from top to bottom, where only a branch offers a choice."""
    chosen = [_judged_alone(step, root) for step in steps]
    others = {
        id(step)
        for step in _other_cuda_versions([one for one in chosen if not one.skipped])
        if step.command.branch
    }
    chosen = [replace(step, skipped=Skip.ALTERNATIVE) if id(step) in others else step for step in chosen]
    return _without_branch_pins(chosen)


def _judged_alone(step: Step, root: Path) -> Step:
    """Return the step, skipped if its own words or the text around it say that it is not for everybody."""
    words, command, context = vocabulary(), step.command, step.context
    above, _, beside = command.comment.partition("\n")
    # A remark in brackets is about a detail, and a comment in a script explains and does not ask.
    remarks = [
        re.sub(r"[(\[](?![^)\]]*(?i:optional))[^)\]]*[)\]]", "", text) for text in (context.lead, above)
    ]
    is_typed = context.block is not None and context.block.file == step.origin.file and context.block.line
    conditions = remarks if is_typed else remarks[:1]
    arguments = " ".join(word for word in command.words if step.installs and not re.match(r"\w+-\w+$", word))
    labels = (*context.headings, *remarks, beside, command.branch)
    lists = tuple(path for path in step.lists if not is_auxiliary_list(root, path))
    if any(map(words.is_for_other_machine, labels)) or _names_other_machine(step, arguments):
        return replace(step, skipped=Skip.OTHER_MACHINE)
    if any(
        words.containers.occur_in(heading) and not re.search(r"(?i)without|\b(or|and|no)\b", heading)
        for heading in context.headings
    ):
        return replace(step, skipped=Skip.ALTERNATIVE)
    is_optional = (
        any(map(_is_optional_section, context.headings))
        or words.conditions.occur_in(*conditions)
        or bool(re.match(r"(?i)\W*optional", above) or "optional" in beside.lower())
        or (step.lists and not (lists or step.packages or step.project or step.folders))
    )
    return replace(step, skipped=Skip.OPTIONAL) if is_optional else replace(step, lists=lists)


def _is_optional_section(heading: str) -> bool:
    """Return whether the heading is of an optional part. "Installation and testing" is not."""
    parts = re.split(r"(?i) and | & ", heading)
    return all(map(vocabulary().optional_sections.occur_in, parts)) or "optional" in heading.lower()


def _names_other_machine(step: Step, arguments: str) -> bool:
    """Return whether the command asks for another machine's build. One package such as faiss-cpu does not."""
    variants = re.findall(r"\+\w+|\[[\w,]+\]|://\S+|\bcpuonly\b", arguments)
    variants += [value for _, value in step.options if "/" not in value]
    variants += [path.stem for path in step.lists]
    variants += [word for word in step.packages if name_in(word) in wheel_table().gpu_twins.names]
    return step.installs and any(map(vocabulary().is_for_other_machine, variants))


def _section_rank(step: Step) -> int:
    words, headings = vocabulary(), step.context.headings
    for index in reversed(range(len(headings))):
        if words.installation.occur_in(headings[index]):
            outer = [one for one in headings[:index] if not words.installation.occur_in(one)]
            is_for_one_use = words.usage.occur_in(*outer, *re.split(r"(?i) and | & |,", headings[index])[:1])
            return _INSTALL_SECTION_OF_ONE_USE if is_for_one_use else _INSTALL_SECTION
        if words.usage.occur_in(headings[index]):
            break
    return _OTHER_SECTION


def _outside_installation(steps: list[Step]) -> Iterator[Step]:
    """Yield the steps outside the sections on installing.

    Without such a heading, the section is the first that installs the project's files, or else anything.
    """
    installs = sorted((one for one in steps if one.installs), key=lambda one: one.context.is_inline)
    ranked = [step for step in installs if _section_rank(step) == _INSTALL_SECTION]
    firsts = [] if any(step.installs_declared for step in ranked) else installs
    firsts = [step for step in firsts if step.installs_declared or not ranked]
    first = min(
        firsts,
        key=lambda one: (_section_rank(one), not one.installs_declared, not one.creates_environment),
        default=None,
    )
    if first and ranked and vocabulary().usage.occur_in(*first.context.headings) and not first.project:
        first = None  # a list for one use does not complete the installation
    for step in steps:
        is_beside_first = first and step.context.headings == first.context.headings
        is_needed_build = step.kind == "build" and "build_ext" in step.command.words
        if not (_section_rank(step) == _INSTALL_SECTION or is_beside_first or is_needed_build):
            yield step


def _other_pages(steps: list[Step]) -> Iterator[Step]:
    """Yield the steps of linked pages that come after the project has been installed."""
    first = next((step for step in steps if step.installs_declared or step.creates_environment), None)
    if first and (first.context.link or any(one.installs_declared and not one.context.link for one in steps)):
        later = steps[steps.index(first) :]
        yield from (step for step in later if step.context.link not in (None, first.context.link))


def _way(step: Step) -> tuple[object, str] | None:
    """Return the place that offers several ways to install, and the label of the step's way."""
    words, headings = vocabulary(), step.context.headings
    for index, heading in enumerate(headings):
        if words.ways.occur_in(heading) or words.ways_in_headings.occur_in(heading):
            return headings[:index], heading
    labels = (step.context.lead, step.command.comment.partition("\n")[0])
    return next((((headings, "text"), label) for label in labels if words.ways.occur_in(label)), None)


def _other_ways(steps: list[Step]) -> Iterator[Step]:
    """Yield the steps of every labelled way but the most complete one. An "or" follows an unlabelled way."""
    offers: dict[object, dict[str, list[Step]]] = {}
    # The sections in which an unlabelled step installs something.
    with_plain_way: set[tuple[str, ...]] = set()
    for step in steps:
        if not (way := _way(step)):
            with_plain_way |= {step.context.headings} if step.installs else set()
            continue
        is_second = re.search(r"(?i)\b(or|alternative(ly)?|otherwise|2|b|two)\b", way[1])
        if is_second and way[0] not in offers and step.context.headings in with_plain_way:
            yield step
        else:
            offers.setdefault(way[0], {}).setdefault(way[1], []).append(step)
    for ways in offers.values():
        best = max(ways.values(), key=_completeness)
        yield from (step for way in ways.values() if way is not best for step in way)


def _completeness(way: list[Step]) -> tuple[bool, ...]:
    return (
        any(is_environment_file(path) for step in way for path in step.lists),
        any(step.lists or (step.project and step.values("-e", "--editable")) for step in way),
        any(step.installs_declared for step in way),
        any(step.installs for step in way),
    )


def _subjects(step: Step) -> set[str]:
    """Return the names of what a step installs, without the CUDA version in them."""
    names = {conda_table().renamed.names.get(name, name) for name in map(name_in, step.packages)}
    names |= {f"list {path.stem}" for path in step.lists} | ({"the project"} if step.project else set())
    return {re.sub(r"[-_.]?cu(da)?[-_]?[0-9][0-9.x_]*", "", name) for name in names} - {"python", "pip"}


def _cuda_of(step: Step) -> tuple[int, ...]:
    text = re.sub(r"cuda(?:toolkit|-toolkit|-version)?==?", "cuda", " ".join(step.command.words))
    labels = (step.command.comment, step.context.lead, *step.context.headings[-1:])
    found = map(cuda_in, (text, *(re.sub(r"(?i)cuda[ :=]+", "cuda", label) for label in labels)))
    return tuple(map(int, (next(filter(None, found), "") or "0").split(".")))


def _other_cuda_versions(steps: list[Step]) -> Iterator[Step]:
    """Yield each step for which a step of the same section installs the same for a later CUDA.

    Among the branches of a script, the CUDA that the script always installs comes first.
    """
    tagged = [(step, _cuda_of(step)) for step in steps if step.kind in ("pip", "conda")]
    tagged = [(step, cuda) for step, cuda in tagged if cuda != (0,)][:_MAX_COMPARED]
    certain = {cuda[0] for step, cuda in tagged if not step.command.branch}
    rows = [(step, (cuda[0] in certain, cuda), _subjects(step)) for step, cuda in tagged]
    for step, rank, names in rows:
        section = step.context.headings[:-1]
        rivals = (row for row in rows if row[1] > rank and row[0].context.headings[:-1] == section)
        if any(2 * len(names & other) >= len(names) > 0 for _, _, other in rivals):
            yield step


def _other_environments(steps: list[Step]) -> Iterator[Step]:
    """Yield the steps that make and fill a second environment."""
    first: Step | None = None
    second: Step | None = None
    is_filled = False
    for step in steps:
        if step.creates_environment and (first or (is_filled and step.lists)):
            second = step if is_filled else None
            # Instructions may show an empty environment first, and then the one from the project's file.
            if is_filled or not step.lists:
                yield step
            is_filled |= bool(step.lists)
        elif second and _continues(second, step, first):
            yield step
        else:
            first = first or (step if step.creates_environment else None)
            is_filled |= step.kind != "apt" and step.installs and bool(_subjects(step))


def _continues(creation: Step, step: Step, first: Step | None) -> bool:
    """Return whether the step is in the block that makes an environment, or in a section of its own."""
    section = creation.context.headings
    has_own_section = not first or section != first.context.headings
    is_in_section = has_own_section and step.context.headings[: len(section)] == section
    return step.context.block == creation.context.block or is_in_section


def _repetitions(steps: list[Step]) -> Iterator[Step]:
    """Yield the steps that install the project or a list again, or most of what an earlier step did."""
    names_in = cache(_names_in_list)
    earlier: list[Step] = []
    for step in (one for one in steps if one.kind in ("pip", "conda")):
        blocks = [one for one in earlier if one.context.block != step.context.block]
        known = {name for one in blocks for path in one.lists for name in names_in(path)}
        listed = {name for path in step.lists for name in names_in(path)} if known else set()
        is_only_project = step.project and not (step.packages or step.lists or step.folders)
        if (
            (is_only_project and any(one.project for one in earlier))
            or (step.lists and any(one.lists == step.lists for one in earlier) and not step.packages)
            or (listed and 2 * len(listed & known) >= len(listed))
        ):
            yield step
        elif step.installs_declared and len(earlier) < _MAX_COMPARED:
            earlier.append(step)


def _names_in_list(path: Path) -> set[str]:
    project = Project(root=path.parent)
    with suppress(InputError):  # the error is raised later, if the list is followed
        read_list(project, path)
    return {dep.name for dep in project.packages}


def _without_runs_of_other_uses(steps: list[Step]) -> Iterator[Step]:
    """Skip the scripts that a section runs after it installs an extra or a list that is not followed."""
    followed = [step for step in steps if not step.skipped]
    extras = {extra for step in followed if step.project for extra in step.project.extras}
    lists = {path for step in followed for path in step.lists}
    section: tuple[str, ...] = ()
    for step in steps:
        headings = step.context.headings
        needs_more = set(step.lists) - lists or (step.project and set(step.project.extras) - extras)
        if step.skipped is Skip.OTHER_USE and needs_more:
            section = headings
        is_in_section = section and headings[: len(section)] == section
        yield replace(step, skipped=Skip.OTHER_USE) if step.kind == "run" and is_in_section else step


def _without_branch_pins(steps: list[Step]) -> list[Step]:
    """Unpin each package whose version depends on a condition that could not be evaluated."""
    pins: dict[str, set[str]] = {}
    for step in steps:
        if step.command.branch and step.kind == "pip" and step.skipped in (None, Skip.ALTERNATIVE):
            for word in step.packages:
                pins.setdefault(name_in(word), set()).add(word.partition("+cu")[0])

    def unpinned(word: str) -> str:
        is_address = word.startswith("git+")
        return name_in(word) if len(pins.get(name_in(word), ())) > 1 and not is_address else word

    return [
        replace(step, packages=tuple(map(unpinned, step.packages))) if step.command.branch else step
        for step in steps
    ]
