import math

import pytest

from envbuilder.probe import reference
from envbuilder.probe.faults import Fault
from envbuilder.probe.trial import Trial

PARAMETERS = (reference.FILTER_VALUES, reference.WEIGHTS)


def code_of(action, *arguments, **options):
    with pytest.raises(Fault) as caught:
        action(*arguments, **options)
    return caught.value.code


@pytest.mark.parametrize("which", [0, 1])
def test_the_reference_s_gradients_are_the_slopes_of_its_loss(which):
    loss, _, *gradients = reference.evaluate(*PARAMETERS)
    for index in range(0, len(PARAMETERS[which]), 17):
        moved = [list(values) for values in PARAMETERS]
        moved[which][index] += 1e-7
        assert (reference.evaluate(*moved)[0] - loss) / 1e-7 == pytest.approx(
            gradients[which][index], abs=1e-5
        )


def test_no_activation_is_near_the_kink_of_relu():
    assert min(map(abs, reference.convolve(reference.FILTER_VALUES))) >= 1 / 128


@pytest.mark.parametrize("which", [0, 1, 2])
@pytest.mark.parametrize(
    "spoil", [lambda v: [x * 1.02 for x in v], lambda v: v[:-1], lambda v: [math.nan, *v[1:]]]
)
def test_each_result_is_compared(which, spoil):
    _, *results = reference.evaluate(*PARAMETERS)
    Trial(True).check_reference(*results)
    results[which] = spoil(results[which])
    assert code_of(Trial(True).check_reference, *results) == "wrong-numbers"


@pytest.mark.parametrize(
    ("losses", "code"),
    [
        ([1, 1, 1], "loss-not-falling"),
        ([0, 0, 0], "loss-not-falling"),
        ([1, 0.1, 2], "loss-not-falling"),
        ([1, math.inf, 0], "wrong-numbers"),
    ],
)
def test_the_loss_must_fall_and_stay_finite(losses, code):
    assert code_of(Trial(True).train, iter(losses).__next__, steps=3) == code


def test_the_cpu_never_passes_for_the_gpu():
    assert code_of(Trial(True).ran_on, "cpu", is_gpu=False) == "cpu-fallback"


@pytest.mark.parametrize("left_out", range(4))
def test_a_script_cannot_pass_by_omission(left_out):
    trial = Trial(True)
    steps = [
        lambda: trial.loaded("1"),
        lambda: trial.ran_on("gpu", is_gpu=True),
        lambda: trial.compare("It", [[1.0]], [1.0]),
        lambda: trial.train(iter([2, 1]).__next__, steps=2),
    ]
    last = steps.pop(left_out)
    for step in steps:
        step()
    assert code_of(trial.conclude) == "recipe-incomplete"
    last()
    assert "loss fell from 2 to 1" in trial.conclude()


def test_compiling_is_enough_only_without_a_gpu():
    on_cpu, on_gpu = Trial(False), Trial(True)
    for trial in (on_cpu, on_gpu):
        trial.loaded("1")
        trial.compiled_only("a kernel")
    assert "compiled a kernel" in on_cpu.conclude()
    assert code_of(on_gpu.conclude) == "recipe-incomplete"


def test_the_version_must_be_the_locked_one():
    Trial(True, "2.4.1").loaded("2.4.1+cu121")
    Trial(True, "2.4.2.post117").loaded("2.4.2")
    assert code_of(Trial(True, "2.4.1").loaded, "2.4.10") == "version-mismatch"


def test_a_package_that_does_not_train_must_still_compute_and_loading_never_passes_on_a_gpu():
    trial = Trial(on_gpu=True)
    trial.loaded("1.0")
    trial.does_not_train()
    trial.loaded_only("its libraries")
    assert code_of(trial.conclude) == "recipe-incomplete"
    outputs = reference.evaluate(*PARAMETERS)[1]
    assert code_of(trial.check_outputs, [value + 1 for value in outputs]) == "wrong-numbers"
    trial.check_outputs(outputs)
    trial.ran_on("GPU 0", is_gpu=True)
    assert trial.conclude() == "1.0, on GPU 0, numbers match"
