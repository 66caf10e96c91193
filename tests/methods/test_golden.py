import itertools

import pytest

from sevir_tf.networks.compute import ComputeOptions
from tests.methods.golden import CASES, LOSSES, Problem, golden, relative_error


def expected(loss, case, network):
    prefix = f"{loss}/{case}/{network}/"
    return {name.removeprefix(prefix): value for name, value in golden().items() if name.startswith(prefix)}


def test_golden_file_has_no_case_that_goes_unchecked():
    stored = {tuple(name.split("/")[:2]) for name in golden() if name.endswith("/loss")}
    assert stored == {(loss, case) for loss in LOSSES for case in CASES}


def test_golden_prediction():
    problem = Problem(ComputeOptions("float64"))
    generator = problem.objective.networks["generator"]
    prediction, _ = generator.apply(problem.weights["generator"], problem.frames(slice(5)).inputs)
    assert relative_error(prediction, golden()["prediction"]) < 1e-5


@pytest.mark.parametrize(
    ("loss", "case", "xla"),
    [*itertools.product(LOSSES, CASES, ["nothing"]), ("adversarial", "maml_support_norm", "layers")],
)
@pytest.mark.slow
def test_golden_gradients_in_float64(loss, case, xla):
    outcome, gradients = Problem(
        ComputeOptions("float64", xla, fuse_from=0), loss_fn=LOSSES[loss], **CASES[case]
    ).update()
    assert list(gradients) == ["generator", "discriminator"][: 2 if loss == "adversarial" else 1]
    for network, by_name in gradients.items():
        actual, wanted = by_name | {"loss": outcome.losses[network]}, expected(loss, case, network)
        assert actual.keys() == wanted.keys()
        for name in wanted:
            assert relative_error(actual[name], wanted[name]) < 1e-5, name


@pytest.mark.parametrize(("xla", "own"), [("nothing", False), ("layers", False), ("layers", True), ("step", False)])
@pytest.mark.slow
def test_float32_as_users_run_it_is_close_to_float64(xla, own):
    exact = Problem(ComputeOptions("float64"), loss_fn="gan+mae").update()
    compute = ComputeOptions("float32", xla, fuse_from=0, replaces_onednn=own)
    actual = Problem(compute, loss_fn="gan+mae").compiled_update()
    for network in ("generator", "discriminator"):
        assert relative_error(actual.gradients[network], exact.gradients[network]) < 1e-3
    assert relative_error(actual.outcome, exact.outcome) < 1e-3
