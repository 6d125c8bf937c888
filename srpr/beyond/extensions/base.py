"""What an extension is: a few options, and some hooks that each leave things as they are unless overridden."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
from jaxtyping import Array, PRNGKeyArray, Shaped, UInt8

from srpr.checks.settings import Settings
from srpr.core.autoencoder import SlotAutoencoder
from srpr.core.loss import LossTerm
from srpr.core.scenes import Scenes
from srpr.data.task import Task
from srpr.settings import Stage1
from srpr.settings.part import EncoderPart, ReasonerPart
from srpr.settings.pretrainings import Kind

Module = Callable[..., Array]
Inputs = Shaped[np.ndarray, "n ..."]


class Host(NamedTuple):
    """The model that an extension is added to, and the tasks that it is to learn."""

    settings: Stage1
    encoder: EncoderPart
    reasoner: ReasonerPart
    tasks: tuple[Task, ...] = ()


class Extension(Settings):
    """Subclass this, declare any options as annotated fields with defaults, and override the hooks that you need.

    A hook's `host` is the model that the extension is added to, and the tasks that it is to learn.
    """

    brings: ClassVar[tuple[str, ...]] = ()  # other extensions that it turns on
    depth: ClassVar[int] = 0  # one of a greater depth wraps those of a lesser
    revision: ClassVar[int] = 1
    slots_kind: ClassVar[Kind | None] = None  # the pretraining that it needs, if that is not the usual one
    changes_inputs: ClassVar[bool] = False  # whether it overrides `slots` or `inputs`, or needs the true masks

    def problem(self, host: Host) -> str | None:
        """Say why it does not fit `host`, in words that follow its name. Return None if it does fit."""
        return None

    def encoder(self, encoder: Module, host: Host) -> Module:
        """Return the encoder, or a module that holds it in a field named `encoder`."""
        return encoder

    def reasoner(self, reasoner: Module, outputs: int, key: PRNGKeyArray) -> tuple[Module, int]:
        """Return the reasoner, or a module that holds it in a field named `reasoner`, and the width of its output.

        Args:
            reasoner: The reasoner so far, which other extensions may have wrapped.
            outputs: The width of its output.
            key: Draws any new weights.
        """
        return reasoner, outputs

    def loss_term(self, scenes: Scenes, inputs: Inputs, slots: SlotAutoencoder | None) -> LossTerm | None:
        """Return a function of the network and of `Training`, whose value is added to stage 1's loss.

        Args:
            scenes: The training scenes.
            inputs: Those scenes, as the encoder reads them.
            slots: The frozen Slot Attention, if the model has one.
        """
        return None

    def slots(self, model: SlotAutoencoder) -> SlotAutoencoder:
        """Return the frozen Slot Attention, or one to take its place."""
        return model

    def inputs(self, objects: Inputs, model: SlotAutoencoder, images: UInt8[np.ndarray, "n height width 3"]) -> Inputs:
        """Return what the encoder is to read.

        Args:
            objects: What the frozen Slot Attention found in each image.
            model: That Slot Attention.
            images: The images that it read.
        """
        return objects

    def plain_encoder(self, inputs: Inputs, host: Host, key: PRNGKeyArray) -> Module | None:
        """Return an encoder to take the place of the usual one, which cannot read the changed `inputs`."""
        return None


def needs_encoder(host: Host, *names: str) -> str | None:
    """The problem, if the encoder is none of those that are named."""
    if host.settings.encoder in names:
        return None
    return f"needs the encoder {' or '.join(map(repr, names))}, not '{host.settings.encoder}'"


def needs_one_output(host: Host) -> str | None:
    """The problem, if the reasoner gives an output for each question."""
    return 'needs question="after"' if host.settings.question == "in_g" else None
