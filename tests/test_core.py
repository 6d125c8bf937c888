"""The core holds the whole paper, and works alone."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import srpr
import srpr.core
from srpr.core.loss import AnswerLoss, Examples
from srpr.core.priors import Training, l1
from srpr.models import BroadcastDecoder, GroundTruthEncoder, Network, RelationNet, SlotAutoencoder, TaskMLP

CORE = Path(srpr.core.__file__).parent
README = (CORE / "README.md").read_text()
EXPERIMENT, OWN_PRIOR = re.findall(r"```python\n(.*?)```", README, flags=re.DOTALL)
FEW = {"steps": 50, "scenes": 300}


@pytest.fixture(scope="module")
def walked():
    """The names that the README's experiment leaves, after a few steps."""
    shortened = re.sub(r"STEPS = .*\nSCENES = .*", "STEPS = {steps}\nSCENES = {scenes}".format(**FEW), EXPERIMENT)
    names = {}
    exec(shortened, names)
    return names


def weights(model):
    return jax.tree.leaves(eqx.filter(model, eqx.is_inexact_array))


def test_the_core_alone_trains_the_weights_of_a_run(walked, tmp_path):
    imported = {node.module for node in ast.walk(ast.parse(EXPERIMENT)) if isinstance(node, ast.ImportFrom)}
    assert all(module.startswith("srpr.core.") for module in imported)

    recipe = walked["schedule"].model_dump() | FEW | {"test_scenes": 1000}
    experiment = srpr.Experiment(
        encoder="cnn",
        reasoner="predinet",
        benchmark="bc_cp",
        penalty="l1",
        strength=0.1,
        recipe=recipe,
        transfer=recipe,
    )
    result = srpr.run(experiment, tmp_path)
    for ours, of_the_run in zip(weights(walked["network"]), weights(result.model), strict=True):
        np.testing.assert_array_equal(ours, of_the_run)
    assert walked["accuracy"] == pytest.approx(result.metrics["accuracy"])
    assert walked["trees"].accuracy == pytest.approx(walked["accuracy"], abs=0.2)
    assert np.shape(walked["trees"].trees) == (16, 8)


def test_a_prior_of_ones_own_enters_the_loss_and_the_attention(walked):
    names = dict(walked)
    exec(OWN_PRIOR, names)
    network = eqx.tree_at(lambda network: network.reasoner, names["network"], names["reasoner"])
    batch = Examples._make(array[:4] for array in names["test"])
    training = Training(jax.random.key(0), jnp.zeros(()))
    added = eqx.filter_jit(
        lambda: names["loss"](network, batch, training)[0] - AnswerLoss()(network, batch, training)[0]
    )
    assert added() == pytest.approx(0.1 * np.linalg.norm(network.reasoner.relation_weights, axis=1).mean(), abs=1e-5)

    objects = np.random.default_rng(0).normal(size=(25, 34)).astype(np.float32)
    odds = np.exp(4 * np.float64(names["scores"](objects)[:, 0]))
    np.testing.assert_allclose(network.reasoner.attention(objects)[0, 0], odds / odds.sum(), atol=1e-5)


def test_a_penalty_without_relation_weights_is_refused():
    key = jax.random.key(0)
    network = Network(
        GroundTruthEncoder(14, key=key), RelationNet(34, (4, 4), (4,), key=key), TaskMLP(4, 1, (8, 2), key=key)
    )
    scenes = srpr.relations_game("between_columns", 2)
    with pytest.raises(srpr.SrprError, match="relation_weights"):
        eqx.filter_eval_shape(
            AnswerLoss(1, l1), network, Examples.of(scenes, scenes.slots), Training(key, jnp.zeros(()))
        )


def test_the_core_loads_nothing_else_of_srpr():
    modules = ", ".join(f"srpr.core.{path.stem}" for path in CORE.glob("[a-z]*.py"))
    program = (
        f"import sys, {modules}; print(*{{name.split('.')[1] for name in sys.modules if name.startswith('srpr.')}})"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) == {"checks", "core"}


def test_the_readme_maps_every_file():
    assert set(re.findall(r"`(\w+\.py)`", README)) == {path.name for path in CORE.glob("[a-z]*.py")}


def test_an_autoencoder_built_from_sizes_learns_in_a_plain_optax_loop():
    images = srpr.relations_game("free", 2, split="train").images[:, :12, :18]
    key = jax.random.key(0)
    model = SlotAutoencoder((12, 18), slots=2, slot_width=8, iterations=1, key=key)
    assert isinstance(model.decoder, BroadcastDecoder)
    noise = jax.random.normal(key, (2, *model.slot_shape))
    optimiser = optax.adam(1e-3)

    def error(model):
        return jnp.mean((jax.vmap(model.reconstruct)(images, noise) - images / 255) ** 2)

    @eqx.filter_jit
    def step(model, state):
        loss, gradients = eqx.filter_value_and_grad(error)(model)
        updates, state = optimiser.update(gradients, state)
        return eqx.apply_updates(model, updates), state, loss

    state = optimiser.init(eqx.filter(model, eqx.is_array))
    losses = []
    for _ in range(20):
        model, state, loss = step(model, state)
        losses.append(loss)
    assert losses[-1] < losses[0] / 2
    assert model.segment(images).masks.shape == (2, 2, 12, 18)
