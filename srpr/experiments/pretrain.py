"""`srpr.pretrain`: slots for any images."""

from math import ceil
from os import PathLike
from typing import Any

from jaxtyping import ArrayLike
from pydantic import PositiveFloat, PositiveInt, ValidationError

from srpr.checks.arrays import listed
from srpr.checks.errors import SrprError, check_choice
from srpr.checks.settings import Seed, Settings, explained
from srpr.core.autoencoder import Images
from srpr.core.convolution import map_side
from srpr.core.scenes import Scenes
from srpr.core.sizes import SLOTS
from srpr.data.loaders import load_scenes, needs_reading
from srpr.data.user_data import preprocessing_like
from srpr.experiments import local, new_pictures
from srpr.experiments.backbone import pretrained_on_features
from srpr.experiments.frozen import Frozen
from srpr.experiments.result import warn_if_poor
from srpr.experiments.shipped import TRAINED, store_for
from srpr.experiments.slots import SNAPSHOT_SCENES, Pretrained, images_fingerprint, slot_run
from srpr.settings import PROFILES, Pretraining
from srpr.settings.pretrainings import FEATURE_SLOTS, on_own_images
from srpr.store.compiled import keep_compiled
from srpr.store.files import write
from srpr.store.places import output_folder
from srpr.store.runs import Store

KINDS = ("local", "paper")
_PROFILE = "quick"  # whose steps and output folder are the defaults


class _Hints(Settings):
    """The numbers that `pretrain` takes, checked before any is used."""

    slots: PositiveInt | None
    object_size: PositiveFloat | None
    steps: PositiveInt | None
    seed: Seed


def _local_kind(pixels: Images, hints: _Hints) -> Pretraining:
    steps = hints.steps or PROFILES[_PROFILE].local_slot_steps
    slots = local.slots_for([pixels], hints.object_size, hints.slots)
    return local.on_given("images", pixels, len(pixels), steps, hints.seed, hints.object_size, slots=slots)


def _paper_kind(pixels: Images, hints: _Hints) -> Pretraining:
    steps = hints.steps or PROFILES[_PROFILE].own_slot_steps
    settings = on_own_images("images", pixels.shape, images_fingerprint(pixels), steps, hints.seed)
    settings = settings.changed(slots=hints.slots or SLOTS)
    if hints.object_size:
        kernel = ceil(hints.object_size)
        settings = settings.changed(kernel=kernel, stride=max(1, kernel // 2))
    local.check_sizes(settings.slots, settings.slot_width, hint=None)
    map_side(min(pixels.shape[1:3]), settings.kernel, settings.stride)
    return settings


def _check_kind(kind: str, object_size: float | None, backbone: Any) -> None:
    check_choice("kind", kind, KINDS)
    if backbone is None:
        return
    if not isinstance(backbone, Frozen):
        raise SrprError(f'A backbone is srpr.Frozen(function, name="dinov2"), not a {type(backbone).__name__}.')
    if kind == "paper" or object_size is not None:
        raise SrprError("`kind` and `object_size` are for slots that read pixels. Leave them out with a backbone.")


def _on_pixels(pixels: Images, settings: Pretraining, own: Store, shipped: bool) -> Pretrained:
    store = store_for(own, settings, shipped)
    if store != own:
        original = Pretrained(TRAINED.at(settings))
        store.adopt(original.run, settings, metrics={"unexplained": original.model.redrawing_error(pixels)})
    return Pretrained(slot_run(_PROFILE, settings, store, lambda: pixels))


def _training_scenes(images: Any) -> Scenes:
    images = listed(images)
    given = load_scenes(images) if needs_reading(images) else images
    if not isinstance(given, Scenes):
        return Scenes(images=given)
    scenes = given if given.splits is None else given.split("train")
    if scenes.images is None or not len(scenes):
        raise SrprError('These scenes have no images to pretrain on, or none in their file\'s "train" split.')
    return scenes


def pretrain(
    images: ArrayLike | Scenes | str | PathLike[str],
    slots: int | None = None,
    object_size: float | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    kind: str = "local",
    steps: int | None = None,
    shipped: bool = False,
    backbone: Frozen | None = None,
) -> Pretrained:
    """Train slots to reconstruct some images, or load them if that has been done. It sees no label or mask.

    An interrupted run carries on from its last checkpoint. Its folder gets `found.png`, a picture of what it found.

    Args:
        images: An array of images, scenes, or what `srpr.load_scenes` can read. Leave out any test scenes.
        slots: How many slots: at least one for each object. The local kind counts them, the paper's has 6,
            and a backbone's has 7.
        object_size: Roughly how wide an object is, in pixels. The local kind measures that, and takes your word only
            where it measures something quite different. For the paper's kind, it becomes the convolution's kernel.
        seed: Decides the first weights and the batches.
        out: The output folder, whose `store` holds the run. The default is `outputs/quick`.
        kind: "local", the default, is `local_sa`, for objects on a plain background. "paper" is the paper's Slot
            Attention, trained through a spatial-broadcast decoder on squared error.
        steps: How long to train. The default is the `quick` profile's, or 1,500 on a backbone.
        shipped: Whether to take the run that ships with srpr, if these are notebook 14's images and settings.
        backbone: A `Frozen` network that gives a grid of features. The slots then redraw those, and not the pixels,
            which is how to find objects in photographs. It takes no `kind` and no `object_size`.
    """
    from srpr.plots.style import as_png  # importing it restyles Matplotlib

    _check_kind(kind, object_size, backbone)
    try:
        hints = _Hints(slots=slots, object_size=object_size, steps=steps, seed=seed)
    except ValidationError as error:
        raise explained(error) from None
    own = Store(output_folder(out, _PROFILE) / "store")
    keep_compiled()
    scenes = _training_scenes(images)
    pixels = scenes.pictures
    if backbone:
        found = pretrained_on_features(backbone, pixels, hints.slots or FEATURE_SLOTS, hints.steps, hints.seed, own)
    else:
        settings = _paper_kind(pixels, hints) if kind == "paper" else _local_kind(pixels, hints)
        found = _on_pixels(pixels, settings, own, shipped)
    if scenes.preprocessing or not new_pictures.stored(found.run):
        new_pictures.remember(found.run, preprocessing_like(scenes))
    picture = found.run.folder / "found.png"
    if not picture.exists():
        write(picture, as_png(found.picture(pixels[:SNAPSHOT_SCENES])))
    warn_if_poor([found.run])
    return found
