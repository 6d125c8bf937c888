"""From a name in the settings, or a user's own code, to the part that it stands for."""

from srpr.beyond.extensions import EXTENSIONS
from srpr.beyond.extensions.base import Extension, Host
from srpr.core.priors import Penalty
from srpr.data.task import Task
from srpr.parts.own import code_of, own_encoder, own_reasoner
from srpr.parts.tables import ENCODERS, PENALTIES, REASONERS, TABLES
from srpr.settings import Stage1
from srpr.settings.own import OwnPart
from srpr.settings.part import EncoderPart, ReasonerPart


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
