"""The planner's answers, checked against the rules one by one, not through the planner's use of them."""

import pytest
from hypothesis import assume, given, settings, strategies as st

from envbuilder.compat import rules
from envbuilder.compat.hardware import Driver, Gpu, Sm, Target
from envbuilder.compat.toolkits import find_toolkit, toolkits
from envbuilder.compat.versions import Version
from envbuilder.planning.constraints import Constraints
from envbuilder.planning.planner import make_plan, possible_plans
from envbuilder.planning.recipes import find_recipe, recipe_folders
from envbuilder.planning.refusal import Refusal

ARCHS = sorted({sm for toolkit in toolkits() for sm in toolkit.archs} | {Sm("13.0")})
THRESHOLDS = sorted({need.driver for toolkit in toolkits() for need in (toolkit.paired, toolkit.floor)})
DRIVERS = [*THRESHOLDS, *(Version(f"{version.major}.0.1") for version in THRESHOLDS), Version("700.1")]


def target(driver, archs, windows=False):
    return Target(Driver(driver, windows), tuple(Gpu("", sm) for sm in archs))


def broken(plan, host):
    stack, code = plan.stack, plan.build.spec.code
    toolkit = find_toolkit(stack.cuda) if stack.cuda else None
    outcomes = [rules.driver_supports_gpu(host.driver, gpu) for gpu in host.gpus]
    outcomes += [rules.code_runs_on_gpu("it", code, gpu) for gpu in host.gpus if code]
    if toolkit:
        if code and any(finding.cause == "toolkit-lacks-arch" for finding in plan.findings):
            assert all(rules.nearest_known_arch(toolkit, gpu.sm) for gpu in host.gpus)
        else:
            outcomes += [rules.toolkit_targets_gpu(toolkit, gpu) for gpu in host.gpus]
        outcomes.append(rules.driver_runs_toolkit(host.driver, toolkit))
        by_jit = code and not all(code.has_sass_for(gpu.sm) for gpu in host.gpus)
        if by_jit or plan.build.spec.hands_ptx_to_driver:
            outcomes.append(rules.driver_reads_ptx(host.driver, toolkit))
    if stack.cudnn:
        outcomes += [rules.cudnn_supports_gpu(stack.cudnn, gpu) for gpu in host.gpus]
        outcomes += [
            rules.cudnn_fits_toolkit(stack.cudnn, toolkit),
            rules.driver_runs_cudnn(host.driver, stack.cudnn),
        ]
    if stack.nvcc:
        outcomes += [rules.toolkit_targets_gpu(find_toolkit(stack.nvcc), gpu) for gpu in host.gpus]
        outcomes.append(rules.compiler_fits_toolkit(stack.gcc, find_toolkit(stack.nvcc)))
    assert stack.python in plan.build.spec.python
    return [finding for finding in outcomes if finding]


@pytest.mark.parametrize("name", ["jittor", "cuda"])
def test_no_plan_for_any_gpu_and_driver_breaks_a_rule(name):
    recipe, plans = find_recipe(name), 0
    for host in (target(driver, [sm]) for sm in ARCHS for driver in DRIVERS):
        if plan := next(possible_plans(recipe, [host], Constraints()), None):
            plans += 1
            assert broken(plan, host) == []
    assert plans > 300


hosts = st.builds(
    target, st.sampled_from(DRIVERS), st.lists(st.sampled_from(ARCHS), min_size=1, max_size=2), st.booleans()
)


@pytest.mark.parametrize("name", recipe_folders())
@settings(max_examples=40)
@given(fleet=st.lists(hosts, min_size=1, max_size=2))
def test_a_plan_fits_every_host(name, fleet):
    answer = make_plan(find_recipe(name), fleet)
    if isinstance(answer, Refusal):
        assert answer.findings and all(finding.message and finding.fix for finding in answer.findings)
    else:
        assert [finding for host in fleet for finding in broken(answer, host)] == []


@pytest.mark.parametrize("name", recipe_folders())
@settings(max_examples=8)
@given(sm=st.sampled_from(ARCHS))
def test_the_lowest_driver_works_and_none_below_it_does(name, sm):
    recipe = find_recipe(name)

    def works(driver):
        return not isinstance(make_plan(recipe, [target(driver, [sm])]), Refusal)

    answer = make_plan(recipe, [target(Version("340.1"), [sm])])
    assume(isinstance(answer, Refusal))
    lowest = answer.min_driver
    if lowest is None:
        assert not any(map(works, THRESHOLDS[::4]))
    else:
        assert works(lowest)
        assert not any(works(driver) for driver in sorted(d for d in DRIVERS if d < lowest)[-4:])
