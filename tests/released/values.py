"""What each part computes, the hash of each setting, and a checksum of each task's scenes, through released names."""

import hashlib
import tempfile
import zlib
from functools import partial
from itertools import product

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

import srpr
from srpr.beyond.extensions.better_slots import improved
from srpr.core.priors import Training, entropy, l1
from srpr.core.slot_attention import Pixels
from srpr.parts.build import build_network, new_task_mlp
from srpr.parts.pretraining import untrained_slots
from srpr.settings import pretraining

SCENES = 8
NUDGE = 0.02  # moves every weight off its start, so that one which starts at zero hides nothing behind it
SLOT_SHAPE = (6, 32)
BYPASS_ROWS = 6 + 25
PROGRESS = 0.3

TRUE_SLOTS = {"encoder": "gt", "reasoner": "slot_predinet"}
FOUND_SLOTS = {"encoder": "sa", "reasoner": "slot_predinet"}
NETWORKS = {
    "cnn predinet": {},
    "cnn relation_net": {"reasoner": "relation_net"},
    "gt slot_predinet": TRUE_SLOTS,
    "sa slot_predinet": FOUND_SLOTS,
    "sa mha": {"encoder": "sa", "reasoner": "mha"},
    "gt relation_net soc": {"encoder": "gt", "reasoner": "relation_net", "benchmark": "soc"},
    "question in_g": {"encoder": "gt", "reasoner": "relation_net", "benchmark": "soc", "question": "in_g"},
    "sparsemax": TRUE_SLOTS | {"attention": "sparsemax"},
    "gumbel": TRUE_SLOTS | {"attention": "gumbel"},
    "null_slot": TRUE_SLOTS | {"null_slot": True},
    "bypass": FOUND_SLOTS | {"bypass": True},
    "relation_mask": TRUE_SLOTS | {"relation_mask": True},
    "truth_values": TRUE_SLOTS | {"truth_values": True},
    "spatial_bias": TRUE_SLOTS | {"spatial_bias": True, "benchmark": "rm_rp"},
    "recursion": TRUE_SLOTS | {"recursion": True, "benchmark": "rm_rp"},
    "extensions in order": {"best": True, "null_slot": True, "relation_mask": True, "benchmark": "rm_rp"},
}
LOSSES = {
    "l1": {"penalty": "l1", "strength": 3.0},
    "entropy, gates and guide": {
        "penalty": "entropy",
        "strength": 0.3,
        "relation_mask": True,
        "weak_supervision": True,
    },
}


def noise(name, shape):
    return np.random.default_rng(zlib.crc32(name.encode())).standard_normal(shape, np.float32)


def sketch(name, array):
    """The array's shape, its length, and two random projections, each of about that length."""
    flat = np.asarray(array, float).ravel()
    numbers = [np.linalg.norm(flat), *(noise(name, (2, flat.size)) @ flat)]
    return {"shape": list(np.shape(array)), "numbers": [float(f"{number:.6g}") for number in numbers]}


def sketches(tree):
    leaves = jax.tree_util.tree_leaves_with_path(tree)
    return {jax.tree_util.keystr(path): sketch(jax.tree_util.keystr(path), leaf) for path, leaf in leaves}


def nudged(model):
    def nudge(path, leaf):
        if not eqx.is_inexact_array(leaf):
            return leaf
        return np.asarray(leaf) + NUDGE * noise(f"nudge{jax.tree_util.keystr(path)}", leaf.shape)

    return jax.tree_util.tree_map_with_path(nudge, model)


def measured(model, outputs_of):
    """Sketches of `outputs_of(model)`, a dict of arrays, and of the gradient of a random mix of them."""

    def mix(model):
        outputs = outputs_of(model)
        return sum((noise(name, value.shape) * value).sum() for name, value in outputs.items()), outputs

    gradient, outputs = eqx.filter_jit(eqx.filter_grad(mix, has_aux=True))(nudged(model))
    return {"outputs": sketches(outputs), "gradient": sketches(gradient)}


def scenes_of(task):
    generate = srpr.sort_of_clevr if task == "sort_of_clevr" else partial(srpr.relations_game, task)
    return generate(SCENES, split="all")


def network(fields):
    experiment = srpr.Experiment(profile="cpu", **fields)
    settings = experiment.stage1()
    scenes = scenes_of(settings.task)
    if experiment.encoder == "sa":
        inputs = noise("slots", (SCENES, BYPASS_ROWS if "bypass" in fields else 6, 34))
        inputs[:, :6, -2:] = scenes.slots[..., :2]
    else:
        inputs = scenes.slots if experiment.encoder == "gt" else scenes.images
    questions = scenes.questions[0] if settings.task == "sort_of_clevr" else np.eye(3, dtype=np.float32)[:1]

    def outputs_of(model):
        arguments = (jnp.asarray(inputs[0]), jnp.asarray(questions))
        training = Training(jax.random.key(1), jnp.float32(PROGRESS))
        return {"test": model(*arguments), "training": model(*arguments, training)}

    return measured(build_network(settings, inputs, questions.shape[-1]), outputs_of)


def stage2_head():
    relations = noise("relations", (SCENES, 192))
    head = new_task_mlp(srpr.Experiment(profile="cpu").stage2(), relations.shape[-1], 3).on_standardised(relations)
    return measured(head, lambda model: {"logits": model(jnp.asarray(relations[0]), jnp.eye(3))})


def penalty(cost):
    return measured(noise("weight", (34, 8)), lambda weight: {"cost": cost(weight)})


def slot_attention(profile, dataset, kind):
    settings = pretraining(profile, dataset, 0, kind)
    image = scenes_of("free" if dataset == "relations_game" else dataset).images[0]
    stride = settings.pixel_stride
    line = np.arange(stride - 1, len(image), stride)
    colours = image[line][:, line].reshape(-1, 3).T / np.float32(255)

    def outputs_of(model):
        first = jnp.asarray(noise("first slots", SLOT_SHAPE))
        pixels = Pixels(jnp.asarray(colours), jnp.asarray(line, float), jnp.asarray(line, float))
        slots, attention = jax.lax.stop_gradient(model(jnp.asarray(image), first)[-1])
        loss = model.loss(jnp.asarray(image), first, pixels, jnp.float32(PROGRESS))
        return {"slots": slots, "attention": attention, "loss": loss}

    return measured(untrained_slots(settings), outputs_of)


def best_of_draws():
    """The shipped weights, because untrained draws are too much alike for the best to be the same everywhere."""
    model = improved(srpr.pretrained("sort_of_clevr"))
    image = jnp.asarray(scenes_of("sort_of_clevr").images[0])
    slots, attention = eqx.filter_jit(model)(image, jnp.asarray(noise("draws", (4, *SLOT_SHAPE))))[-1]
    return {"outputs": sketches({"slots": slots, "attention": attention})}


def training_loss(fields):
    """Four steps of real training, which see the penalties and the extensions' losses as stage 1 adds them."""
    recipe = {"optimiser": "adam", "learning_rate": 1e-3}
    experiment = srpr.Experiment(profile="smoke", benchmark="soc", recipe=recipe, **TRUE_SLOTS, **fields)
    with tempfile.TemporaryDirectory() as folder:
        losses = srpr.run(experiment, out=folder).curves["loss"].to_numpy()
    return {"outputs": sketches({"loss": losses})}


def own_loop():
    """`srpr.fit`, with a model and a loss of the user's."""

    def squared_error(model, batch):
        inputs, targets = batch
        return ((jax.vmap(model)(inputs) - targets) ** 2).mean()

    linear = eqx.nn.Linear(5, 2, key=jax.random.key(0))
    arrays = (noise("inputs", (40, 5)), noise("targets", (40, 2)))
    trained, curve = srpr.fit(linear, squared_error, arrays, steps=100, learning_rate=0.01)
    return {"outputs": sketches({"model": trained, "loss": np.array([point["loss"] for point in curve])})}


PARTS = {
    "fit": own_loop,
    **{name: partial(network, fields) for name, fields in NETWORKS.items()},
    "stage 2's head": stage2_head,
    "l1": partial(penalty, l1),
    "entropy": partial(penalty, entropy),
    "slots with sprites": partial(slot_attention, "cpu", "relations_game", "small"),
    "slots with sprites on soc": partial(slot_attention, "cpu", "sort_of_clevr", "small"),
    "slots with a broadcast decoder": partial(slot_attention, "paper", "relations_game", "small"),
    "big slots": partial(slot_attention, "cpu", "relations_game", "big"),
    "seeded slots": partial(slot_attention, "cpu", "relations_game", "better"),
    "best of draws": best_of_draws,
    **{f"training with {name}": partial(training_loss, fields) for name, fields in LOSSES.items()},
}


def digests():
    """The hashes that name the runs of every profile, model and benchmark, and of each switch."""
    profiles = ("smoke", "quick", "cpu", "paper")
    reasoners = ("predinet", "slot_predinet", "relation_net", "mha")
    models = list(product(("cnn", "gt", "sa"), reasoners))
    found = {}
    for profile, (encoder, reasoner) in product(profiles, models):
        fields = {"profile": profile, "encoder": encoder, "reasoner": reasoner}
        each = [srpr.Experiment(benchmark=name, **fields).digest for name in ("bc_cp", "bc_rm", "rm_rp", "soc")]
        found[f"{profile} {encoder} {reasoner}"] = " ".join(each)
    others = {
        "seed": {"seed": 3},
        "missing": TRUE_SLOTS | {"missing": 0.25},
        "recipe": {"recipe": {"steps": 500, "head": (64,)}},
        "better_slots": FOUND_SLOTS | {"better_slots": True},
        "best": {"best": True},
    }
    for name, fields in (NETWORKS | others | {name: TRUE_SLOTS | fields for name, fields in LOSSES.items()}).items():
        experiment = srpr.Experiment(profile="cpu", **fields)
        found[name] = f"{experiment.stage1().digest} {experiment.digest}"
    for profile, dataset in product(profiles, ("relations_game", "sort_of_clevr")):
        each = [pretraining(profile, dataset, 0, kind).digest for kind in ("small", "big", "better")]
        found[f"{profile} slots of {dataset}"] = " ".join(each)
    return found


def checksum(scenes):
    digest = hashlib.sha256()
    fields = ("images", "masks", "slots", "labels", "tasks", "questions", "answers")
    for array in [getattr(scenes, name) for name in fields if hasattr(scenes, name)] + list(scenes.factors.values()):
        digest.update(f"{array.shape} {array.dtype}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()[:12]


def scene_checksums():
    """One for each split. The stripes are left out: the release's were not the authors'."""
    tasks = ("between", "between_columns", "column_patterns", "row_matching", "row_patterns", "free", "grid")
    generators = {"sort_of_clevr": srpr.sort_of_clevr}
    for task, objects in product(tasks, ("pentominoes", "hexominoes")):
        generators[f"{task} {objects}"] = partial(srpr.relations_game, task, objects=objects)
    splits = list(enumerate(("all", "train", "validation", "test")))
    return {
        name: " ".join(checksum(generate(n=60, seed=seed, split=split)) for seed, split in splits)
        for name, generate in generators.items()
    }
