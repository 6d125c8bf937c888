"""Each profile's ways of pretraining Slot Attention, by dataset. docs/departures.md gives the reasons."""

from math import sqrt
from typing import Literal

from srpr.core.schedule import Schedule
from srpr.settings.recipes import FEW_STEPS, convolution_for
from srpr.settings.schema import Backbone, Local, Pointwise, Pretraining, SpriteLoss

Kind = Literal["small", "big", "better", "random_start"]

_SOAP = Schedule(steps=45_000, batch_size=32, learning_rate=4e-3, warmup=200, optimiser="soap", weight_decay=0.01)
SPRITES = {
    "relations_game": Pretraining(
        dataset="relations_game",
        seed=0,
        scenes=100_000,
        schedule=_SOAP,
        sprites=SpriteLoss(colour_noise=0.4, outliers=0.005, slot_cost=4, overlap_cost=0.3),
        octaves=2,
        pixel_stride=2,
        earlier_gradient=0.7,
    ),
    "sort_of_clevr": Pretraining(
        dataset="sort_of_clevr",
        seed=0,
        scenes=30_000,
        schedule=_SOAP.changed(steps=18_000, batch_size=16),
        sprites=SpriteLoss(colour_noise=0.3, outliers=0.0005, slot_cost=1, overlap_cost=0),
        octaves=1,
        pixel_stride=3,
        earlier_gradient=0.85,
    ),
}
SEEDED = {"relations_game": {"steps": 3000, "batch_size": 16}}  # where `better_slots` pretrains anew, and at most

SMOKE = {name: full.changed(scenes=50, schedule=full.schedule.changed(**FEW_STEPS)) for name, full in SPRITES.items()}

_NO_DECAY = Schedule(steps=50_000, batch_size=16, learning_rate=3e-3, warmup=200, optimiser="soap")
_POINTWISE = Pointwise(widths=(32, 32, 32), octaves=2)
BROADCAST = {
    "relations_game": SPRITES["relations_game"].changed(
        schedule=_NO_DECAY, sprites=None, pointwise=_POINTWISE, octaves=0, pixel_stride=3
    ),
    "sort_of_clevr": SPRITES["sort_of_clevr"].changed(
        schedule=_NO_DECAY.changed(steps=60_000, batch_size=8),
        sprites=None,
        pointwise=_POINTWISE,
        pixel_stride=5,
    ),
}


def _warm(start: Pretraining, held: float) -> Pretraining:
    """The paper's decoder and loss, on an encoder and a Slot Attention that have already learned to bind."""
    return start.changed(
        start=start,
        held=held,
        schedule=_NO_DECAY.changed(steps=8000, learning_rate=2e-3),
        sprites=None,
        pointwise=Pointwise(widths=(48, 48, 48), octaves=2),
        pixel_stride=1,
        sampled_pixels=96,
    )


WARM = {
    "relations_game": _warm(SPRITES["relations_game"], held=0.5),
    "sort_of_clevr": _warm(SPRITES["sort_of_clevr"], held=0.2),
}

_ADAM = Schedule(steps=500_000, batch_size=64, learning_rate=4e-4, warmup=10_000, optimiser="adam", half_life=100_000)
LOCATELLO = {
    name: Pretraining(dataset=name, seed=0, scenes=100_000, schedule=_ADAM, octaves=0, pixel_stride=1)
    for name in SPRITES
}

_SAMPLED_PIXELS = 160  # about this many of an image enter the loss


def on_own_images(name: str, shape: tuple[int, ...], fingerprint: str, steps: int, seed: int) -> Pretraining:
    """The paper's kind of Slot Attention for a user's images, whose array has this shape."""
    n, height, width = shape[:3]
    like = BROADCAST["relations_game"]
    stride = round(sqrt(height * width / _SAMPLED_PIXELS))
    return like.changed(
        dataset=name,
        seed=seed,
        scenes=n,
        data=fingerprint,
        shape=(height, width),
        schedule=like.schedule.changed(steps=steps, warmup=min(like.schedule.warmup, steps)),
        pixel_stride=max(1, min(stride, height, width)),
        **convolution_for(height, width),
    )


FEATURE_SLOTS = 7  # as DINOSAUR has on photographs
_ON_FEATURES = Schedule(steps=1500, batch_size=8, learning_rate=3e-3, warmup=100, optimiser="soap", weight_decay=0.01)
_COMPONENTS = 32


def on_features(
    shape: tuple[int, ...], data: str, steps: int | None, seed: int, name: str, fingerprint: str, features: int
) -> Pretraining:
    """Slots on a backbone's features of a user's images, whose array has this shape and whose hash is `data`."""
    steps = steps or _ON_FEATURES.steps
    components = min(_COMPONENTS, features)
    return Pretraining(
        dataset="images",
        seed=seed,
        scenes=shape[0],
        data=data,
        shape=(shape[1], shape[2]),
        schedule=_ON_FEATURES.changed(steps=steps, warmup=min(_ON_FEATURES.warmup, steps)),
        backbone=Backbone(
            name=name, fingerprint=fingerprint, features=features, components=components, blending=0.2, sharpness=8
        ),
        pointwise=Pointwise(widths=(48, 48), octaves=2),
        octaves=0,
        pixel_stride=1,
        sampled_pixels=48,
        earlier_gradient=0.5,
    )


LOCAL = Schedule(steps=2000, batch_size=8, learning_rate=4e-3, warmup=50, optimiser="soap")
_TRAINED_SIZE = 12  # pixels; larger objects are thinned to about this for training


def local_slots(name: str, scenes: int, local: Local, steps: int, seed: int, **sizes: int) -> Pretraining:
    """`local_sa` for that many images of a named task, or of a user's. `sizes` are those of `EncoderSizes`."""
    return Pretraining(
        dataset=name,
        seed=seed,
        scenes=scenes,
        schedule=LOCAL.changed(steps=steps, warmup=min(LOCAL.warmup, steps)),
        local=local,
        octaves=0,
        pixel_stride=max(1, round(local.object_size / _TRAINED_SIZE)),
        **sizes,  # pyright: ignore[reportArgumentType]
    )
