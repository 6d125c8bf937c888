"""From a name in the settings, or a user's own code, to the part that it stands for."""

import inspect
from collections.abc import Callable

import jax
from jaxtyping import Array, Float

from srpr.data.task import Task
from srpr.errors import SrprError
from srpr.models.attention import RULES
from srpr.models.encoders import ENCODERS
from srpr.models.extensions import EXTENSIONS
from srpr.models.extensions.base import Extension, Host
from srpr.models.network import Network, relation_weights_of
from srpr.models.own import code_of, own_encoder, own_reasoner
from srpr.models.part import EncoderPart, ReasonerPart
from srpr.models.penalties import PENALTIES
from srpr.models.reasoners import REASONERS
from srpr.settings import Stage1
from srpr.settings.own import OwnPart

Penalty = Callable[..., Float[Array, ""]]
TABLES = {"encoder": ENCODERS, "reasoner": REASONERS, "attention": RULES, "penalty": PENALTIES}


def encoder_part(encoder: str | OwnPart) -> EncoderPart:
    """One of ours, or a user's in the same form."""
    return own_encoder(encoder) if isinstance(encoder, OwnPart) else ENCODERS[encoder]


def reasoner_part(reasoner: str | OwnPart) -> ReasonerPart:
    """One of ours, or a user's in the same form."""
    return own_reasoner(reasoner) if isinstance(reasoner, OwnPart) else REASONERS[reasoner]


def penalty_function(penalty: str | OwnPart) -> Penalty | None:
    """None, if there is no penalty."""
    if isinstance(penalty, OwnPart):
        return code_of(penalty)
    return PENALTIES[penalty].build if penalty in PENALTIES else None


def reads_outputs(cost: Penalty) -> bool:
    """Whether a penalty asks for the heads' outputs, by having a parameter of that name."""
    return "outputs" in inspect.signature(cost).parameters


def reads_weights(cost: Penalty) -> bool:
    """Whether a penalty takes the relation weights. All do, but those whose first parameter is `outputs`."""
    return next(iter(inspect.signature(cost).parameters), None) != "outputs"


def penalty_of(cost: Penalty, network: Network, scenes: Array, outputs: Array | None) -> Array:
    """What a penalty makes of the relation weights, of the reasoner's `outputs` on some `scenes`, or of both."""
    arguments = []
    if reads_weights(cost):
        arguments.append(relation_weights_of(network.reasoner))
    if outputs is None or not reads_outputs(cost):
        return cost(*arguments)
    return cost(*arguments, outputs=_by_head(network, scenes[0], outputs))


def _by_head(
    network: Network, scene: Array, outputs: Float[Array, "scenes outputs"]
) -> Float[Array, "scenes heads outputs_of_a_head"]:
    attention = getattr(network.reasoner, "attention", None)
    if not callable(attention):
        raise SrprError("A penalty on `outputs` needs a reasoner whose `attention` method shows its heads.")
    maps = jax.eval_shape(lambda: attention(network.encoder(scene)))
    return outputs.reshape(len(outputs), maps.shape[0], -1)


def extensions_of(settings: Stage1) -> list[Extension]:
    """The model's extensions, with their options, in the stored order."""
    return [
        code_of(name) if isinstance(name, OwnPart) else EXTENSIONS[name](**settings.options.get(name, {}))
        for name in settings.extensions
    ]


def host_of(settings: Stage1, tasks: tuple[Task, ...] = ()) -> Host:
    """What an extension is told of the model."""
    return Host(settings, encoder_part(settings.encoder), reasoner_part(settings.reasoner), tasks)


def revisions(settings: Stage1) -> dict[str, int]:
    """The revision of each of srpr's parts that the model uses."""
    found = {name: EXTENSIONS[name].revision for name in settings.extensions if isinstance(name, str)}
    for kind, table in TABLES.items():
        name = getattr(settings, kind)
        if name in table:
            found[name] = table[name].revision
    return found


def model_name(encoder: str, reasoner: str) -> str:
    """A model as the paper's table names it, such as "SA Slot PrediNet"."""
    first = ENCODERS[encoder].title if encoder in ENCODERS else encoder
    second = REASONERS[reasoner].title if reasoner in REASONERS else reasoner
    return f"{first} {second}"
