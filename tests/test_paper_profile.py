"""The paper profile has Table 3's sizes, and every model in it trains."""

import jax
import numpy as np
import pytest

import srpr
from srpr.data.tasks import generate
from srpr.parts.build import build_network
from srpr.parts.pretraining import pretrain, untrained_slots
from srpr.parts.stages import train_network
from srpr.reports.table1 import MODELS
from srpr.settings import pretraining
from tests.examples import examples

FEW = {"steps": 2, "batch_size": 1, "warmup": 1}


def widths(*layers):
    return [layer.weight.shape[1] for layer in layers]


def network(encoder, reasoner, benchmark):
    settings = srpr.Experiment(encoder=encoder, reasoner=reasoner, benchmark=benchmark, profile="paper").stage1()
    data = examples(generate(settings.task, 1, 0, "train"), encoder, None)
    model = build_network(settings, data.inputs, data.questions.shape[-1])
    return model, jax.eval_shape(lambda x: model.encoder(x), data.inputs[0])


@pytest.mark.parametrize(
    ("benchmark", "cells", "head"), [("bc_cp", 25, [8, 2]), ("rm_rp", 25, [8, 2]), ("soc", 144, [16, 10])]
)
def test_predinet_sizes(benchmark, cells, head):
    model, objects = network("cnn", "predinet", benchmark)
    assert model.encoder.convolution.filters.shape == (32, 12 * 12 * 3) and objects.shape == (cells, 34)
    assert jax.eval_shape(model.reasoner.attention, objects).shape == (16, 2, cells)
    assert widths(model.reasoner.relations) == [8]
    assert widths(model.head.relations, *model.head.rest.layers) == head


def test_relation_net_sizes_and_bounded_memory():
    model, objects = network("cnn", "relation_net", "soc")
    net = model.reasoner
    assert widths(net.first, *net.g.layers) == [2000] * 4 and widths(*net.f.layers) == [2000, 1000, 500, 100]
    assert objects.shape == (144, 34)
    gradient = jax.jit(jax.grad(lambda net, objects: net(objects).sum())).lower(net, objects).compile()
    assert gradient.memory_analysis().temp_size_in_bytes < 144**2 * 2000 * 4  # less than one layer of all pairs


def test_ground_truth_and_slot_attention_sizes():
    assert network("gt", "slot_predinet", "bc_cp")[1].shape == (6, 34)
    settings = pretraining("paper", "sort_of_clevr", 0)
    model, schedule = untrained_slots(settings), settings.schedule
    slots = model.slot_attention
    assert widths(model.features.position, *model.features.mlp.layers) == [32, 32, 32]
    assert all(
        p.bias is None and p.weight.shape == (32, 32) for p in (slots.project_q, slots.project_k, slots.project_v)
    )
    history = jax.eval_shape(lambda *given: model(*given), np.zeros((75, 75, 3), np.uint8), np.zeros((6, 32)))
    assert [binding.attention.shape for binding in history] == [(6, 144)] * 3
    assert [kernel.shape for kernel in model.decoder.kernels] == [(5, 5, 32, 32)] * 3 + [(3, 3, 32, 4)]
    assert (schedule.steps, schedule.batch_size, schedule.learning_rate, schedule.warmup) == (500_000, 64, 4e-4, 10_000)


@pytest.fixture(scope="module")
def slots():
    settings = pretraining("paper", "relations_game", 0)
    return pretrain(settings.changed(scenes=4, schedule=settings.schedule.changed(**FEW)))[0]


def moved(before, after):
    changes = [np.abs(np.asarray(a) - b).max() for a, b in zip(*map(jax.tree.leaves, (before, after)), strict=True)]
    return np.isfinite(changes).all() and np.mean(np.array(changes) > 0) > 0.7


@pytest.mark.slow
def test_locatellos_decoder_trains(slots):
    assert moved(untrained_slots(pretraining("paper", "relations_game", 0)), slots)
    np.testing.assert_allclose(slots.decoder(np.ones((6, 32))).masks, 1 / 6, atol=1e-6)


@pytest.mark.parametrize(("encoder", "reasoner"), MODELS)
@pytest.mark.slow
def test_each_model_trains(slots, encoder, reasoner):
    settings = srpr.Experiment(encoder=encoder, reasoner=reasoner, profile="paper", recipe=FEW).stage1()
    data = examples(generate(settings.task, 4, 0, "train"), encoder, slots if encoder == "sa" else None)
    trained, _ = train_network(settings, data)
    assert moved(build_network(settings, data.inputs, 1).reasoner, trained.reasoner)
