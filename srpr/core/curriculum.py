"""The curriculum of Appendix C.1, whose score measures how well learned relations transfer.

`first_stage` trains the encoder, the reasoner and a task MLP together on one task. `second_stage` freezes the encoder
and the reasoner, and trains a new task MLP on another task. Sort-of-CLEVR has only the first stage.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import prod
from typing import cast

import numpy as np
from jaxtyping import Float, Int

from srpr.core.convolution import cut_patches
from srpr.core.encoders import CNNEncoder
from srpr.core.loop import CHUNK, Batches, Journal, Loss, Watch, fit
from srpr.core.loss import AnswerLoss, Examples
from srpr.core.network import EachPanel, Network, TaskMLP
from srpr.core.schedule import Curve, Schedule
from srpr.core.scoring import relations, scenes_at_once, validator

_STANDARDISED_ON = 1000  # scenes
_MOST_PATCH_BYTES = 2**27  # for one chunk of steps. Patches overlap, and so take more memory than their images


def example_batches(
    data: Examples,
    rng: np.random.Generator,
    progress: Float[np.ndarray, " steps"],
    size: int,
    easy: Int[np.ndarray, " m"] | None = None,
    easy_start: float = 0.0,
    questions: int | None = None,
) -> Examples:
    """Random batches of `size` scenes, one for each step in `progress`.

    `easy` lists scenes to show first. They fill the batches for half of `easy_start`, which is a share of training,
    and fade out over its other half. With `questions`, each scene is asked that many of its questions.
    """
    rows = rng.integers(len(data.inputs), size=(len(progress), size))
    if easy is not None and len(easy) and progress[0] < easy_start:
        is_easy = rng.random(rows.shape) < 2 - 2 * progress[:, None] / easy_start
        rows = np.where(is_easy, rng.choice(easy, rows.shape), rows)
    if questions is None:
        return Examples._make(array.take(rows, axis=0) for array in data)
    asked = (rows[..., None], rng.integers(data.answers.shape[1], size=(*rows.shape, questions)))
    return Examples._make([data.inputs.take(rows, axis=0), data.questions[asked], data.answers[asked]])


def with_patches_cut(batches: Batches, network: Network, size: int) -> Batches:
    """For a plain CNN, the same batches of `size` scenes with each image already cut into its patches.

    They train it to the same weights sooner, since NumPy cuts patches faster than a compiled step does.
    """
    encoder = cast(CNNEncoder, network.encoder)
    if type(encoder) is not CNNEncoder or network.chooses:
        return batches
    convolution = encoder.convolution
    chunk_bytes = CHUNK * size * prod(encoder.cells) * convolution.filters.shape[1]
    if chunk_bytes > _MOST_PATCH_BYTES:
        return batches

    def cut(rng: np.random.Generator, progress: Float[np.ndarray, " steps"], size: int) -> Examples:
        drawn = batches(rng, progress, size)
        return drawn._replace(inputs=cut_patches(drawn.inputs, convolution.kernel, convolution.stride))

    return cut


def first_stage(
    network: Network,
    data: Examples,
    schedule: Schedule,
    seed: int = 0,
    loss: Loss | None = None,
    *,
    batches: Callable[..., Examples] = example_batches,
    journal: Journal | None = None,
    watch: Watch | None = None,
) -> tuple[Network, Curve]:
    """Train a whole network, and return it with its learning curve.

    Args:
        network: The untrained network.
        data: The first task's training scenes.
        schedule: The optimiser, its learning rates, the batch size and the number of steps.
        seed: Decides the batches.
        loss: The default is the cross-entropy alone. `AnswerLoss(0.1, penalty=l1)` adds feature sparsity.
        batches: Draws the batches from `data`, with the arguments of `example_batches`.
        journal: Keeps checkpoints, from which an interrupted run carries on.
        watch: Takes the network and the step, and returns more measures for the curve, as `validator` does.
    """
    loss = loss or AnswerLoss()
    is_standardised = isinstance(loss, AnswerLoss) and loss.standardised

    def for_use(network: Network) -> Network:
        """Outside training there is no batch to standardise over, so some training scenes stand in for it."""
        if not is_standardised:
            return network
        some = Examples._make(array[:_STANDARDISED_ON] for array in data)
        outputs = relations(network, some, scenes_at_once(schedule))
        return replace(network, head=cast(TaskMLP, network.head).standardised(outputs))

    def watch_for_use(network: Network, step: int) -> dict[str, float]:
        is_due = schedule.plateau is None or step % schedule.plateau.check_every == 0
        return watch(for_use(network), step) if watch and is_due else {}

    draw = partial(batches, data)
    if type(loss) is AnswerLoss:  # any other may look at the images
        draw = with_patches_cut(draw, network, schedule.batch_size)
    network, curve = fit(network, loss, draw, schedule, seed, journal, watch_for_use)
    return for_use(network), curve


def second_stage(
    network: Network,
    mlp: TaskMLP | EachPanel,
    data: Examples,
    schedule: Schedule,
    seed: int = 0,
    *,
    validation: Examples | None = None,
    journal: Journal | None = None,
    size: int = 100,
    standardise: bool = True,
) -> tuple[Network, Curve]:
    """Train a new task MLP on a frozen network, and return the two together with the MLP's learning curve.

    The reasoner's outputs are computed once, and only the MLP is handed to the optimiser.

    Args:
        network: What `first_stage` returned. Its task MLP is dropped.
        mlp: The new, untrained task MLP.
        data: The second task's training scenes.
        schedule: The optimiser, its learning rates, the batch size and the number of steps.
        seed: Decides the batches.
        validation: The scenes that a schedule with a `plateau` checks.
        journal: Keeps checkpoints, from which an interrupted run carries on.
        size: How many scenes the frozen network reads at a time.
        standardise: Whether the MLP reads the outputs standardised. That eases training, and is not in the paper.
    """
    network = replace(network, head=mlp)

    def frozen(some: Examples) -> Examples:
        return some._replace(inputs=relations(network, some, size))

    train = frozen(data)
    untrained = mlp.on_standardised(train.inputs) if standardise else mlp
    watch = validator(schedule, validation and frozen(validation), size=1000)
    trained, curve = fit(untrained, AnswerLoss(), partial(example_batches, train), schedule, seed, journal, watch)
    return replace(network, head=trained), curve
