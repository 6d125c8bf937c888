"""The two stages of a curriculum, from their settings."""

from functools import partial

import jax
import numpy as np
from jaxtyping import Int

from srpr.core.curriculum import example_batches, first_stage, second_stage
from srpr.core.loop import Journal, Loss, Watch
from srpr.core.loss import AnswerLoss, Examples, LossTerm
from srpr.core.network import Network, by_picture
from srpr.core.schedule import Curve
from srpr.core.scoring import scenes_at_once
from srpr.parts.build import build_network, new_task_mlp
from srpr.parts.lookup import penalty_function
from srpr.settings import Stage1, Stage2


def loss_of(settings: Stage1, terms: tuple[LossTerm, ...] = ()) -> AnswerLoss:
    """The loss that the settings name, with any `terms` that extensions add."""
    return AnswerLoss(settings.strength, penalty_function(settings.penalty), terms, settings.recipe.standardised)


def train_network(
    settings: Stage1,
    data: Examples,
    easy: Int[np.ndarray, " m"] | None = None,
    journal: Journal | None = None,
    watch: Watch | None = None,
    loss: Loss | None = None,
    answers: int | None = None,
    chooses: bool = False,
) -> tuple[Network, Curve]:
    """Stage 1: build the network that the settings name, train it, and return it with its learning curve.

    `easy` lists the rows to start on. `answers` and `chooses` are those of `build_network`.
    """
    network = build_network(settings, data.inputs, data.questions.shape[-1], answers, chooses)
    recipe = settings.recipe
    batches = partial(example_batches, easy=easy, easy_start=recipe.easy_start, questions=recipe.questions)
    loss = loss or loss_of(settings)
    return first_stage(network, data, recipe, settings.seed, loss, batches=batches, journal=journal, watch=watch)


def output_width(network: Network, data: Examples, chooses: bool) -> int:
    """How many numbers the network's reasoner gives for one picture of these scenes."""
    picture = by_picture(data.inputs, chooses)[0]
    return jax.eval_shape(lambda *given: network.relations(*given), picture, data.questions[0]).shape[-1]


def transfer(
    settings: Stage2,
    network: Network,
    data: Examples,
    journal: Journal | None = None,
    validation: Examples | None = None,
    answers: int | None = None,
    chooses: bool = False,
) -> tuple[Network, Curve]:
    """Stage 2: train the task MLP that the settings name on a frozen network, and return both with the curve."""
    mlp = new_task_mlp(settings, output_width(network, data, chooses), data.questions.shape[-1], answers, chooses)
    recipe = settings.recipe
    return second_stage(
        network,
        mlp,
        data,
        recipe,
        settings.seed,
        validation=validation,
        journal=journal,
        size=scenes_at_once(settings.source.recipe),
        standardise=not recipe.raw_inputs,
    )
