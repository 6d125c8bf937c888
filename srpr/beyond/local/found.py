"""What `local_sa` and `components` say of some images. Both are built on `ObjectFinder`."""

from abc import abstractmethod
from math import prod
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, PyTree, UInt8
from scipy.spatial.distance import cdist

from srpr.beyond.local.frames import Frames, Windows
from srpr.beyond.local.looks import Looks, object_rows
from srpr.beyond.local.seeds import LEAST_AREA, Picture, Seeds, seeds
from srpr.checks.errors import SrprError
from srpr.checks.pixels import as_pixels
from srpr.core.autoencoder import CHECKED_IMAGES, Images, check_masks_fit
from srpr.core.batching import in_batches
from srpr.data.regions import Regions, Salience, connected_regions, has_plain_background, salience

_PIXELS_AT_ONCE = 40_000  # so few that the work stays in the processor's cache
_MOST_AT_ONCE = 20  # scenes
_BATCHES_IN_A_PIECE = 10  # whose regions are worked out, and whose results are held twice, at one time
_FEWEST_PIXELS = 3  # of an object, however much it stands out
_CLEAR_CONTRAST = 60  # levels of 255. A small region that is fainter is noise, such as a JPEG's
_CERTAIN_AREA = 0.25  # as a share of the square of the object size
_MOST_NOT_PLAIN = 0.1  # the share of images whose background may seem not to be plain, as objects crowd its border


class FoundObjects(NamedTuple):
    """The objects of some images. The first four fields mean what those of a `Segmentation` do.

    `attention` is 1 on the pixels that a slot holds, and 0 elsewhere. `masks` also give every other pixel to the
    nearest slot, and so sum to 1 over slots. `places` are (x, y), in pixels. A slot with no object has a `presence`
    of 0, and zeros for its looks and place.
    """

    slots: Float[np.ndarray, "n slots slot_width"]
    masks: Float[np.ndarray, "n slots height width"]
    attention: Float[np.ndarray, "n slots height width"]
    reconstruction: Float[np.ndarray, "n height width 3"]
    places: Float[np.ndarray, "n slots 2"]
    presence: Float[np.ndarray, "n slots"]

    @property
    def looks(self) -> Float[np.ndarray, "n slots slot_width"]:
        """Each object's colour, shape and pattern: another name for `slots`."""
        return self.slots


class Held(NamedTuple):
    """The slots of one image: their frames, the pixels that each holds, and what it reads off them."""

    frames: Frames
    pixels: Windows
    looks: Looks
    present: Bool[Array, " slots"]


class Outlined(NamedTuple):
    """The regions of one image that are objects, or clumps of them. There is room for one for each slot."""

    numbers: UInt8[Array, "height width"]  # each pixel's region, from 1, or 0 for none
    centres: Float[Array, "slots 2"]
    is_line: Bool[Array, "slots"]
    present: Bool[Array, "slots"]


def spread_over(images: Images, most: int) -> UInt8[np.ndarray, "few height width 3"]:
    """Up to `most` of the images, from all through them."""
    return images[:: max(1, len(images) // most)][:most]


def check_backgrounds(images: Images) -> None:
    """Refuse images in which objects cannot be told by their standing out from one colour."""
    plain = [has_plain_background(image) for image in spread_over(images, CHECKED_IMAGES)]
    if plain.count(False) > _MOST_NOT_PLAIN * len(plain):
        raise SrprError(
            f"local_sa and components find objects on a background of one plain colour, and {plain.count(False)} of "
            f'{len(plain)} images that were looked at have none. For gradients and photographs, use encoder="cnn" '
            'or "sa", or a pretrained network through srpr.Frozen.'
        )


def check_room(objects: int, slots: int) -> None:
    """Refuse an image that has more objects than slots, since whatever reads the slots would never see the rest."""
    if objects > slots:
        raise SrprError(
            f"An image has {objects} objects, and there are only {slots} slots. Train with {objects} or more, as in "
            f'recipe={{"slots": {objects}}} or srpr.pretrain(images, slots={objects}).'
        )


def object_regions(images: Images, seen: Salience, object_size: float) -> Regions:
    """The connected regions, without specks of noise. A small region counts if it stands out clearly."""
    regions = connected_regions(images, seen)
    is_large = regions.areas > LEAST_AREA * object_size**2
    is_clear = (regions.areas >= _FEWEST_PIXELS) & (regions.contrasts > _CLEAR_CONTRAST)
    return regions.only(is_large | is_clear)


def as_picture(
    image: UInt8[Array, "height width 3"], background: Float[Array, " 3"], salient: Bool[Array, "height width"]
) -> Picture:
    """One image and its salience, in floats."""
    return Picture(image.transpose(2, 0, 1) / 255, background, salient.astype(jnp.float32))


def _seeds(slots: int, size: float, by_colour: bool, *image: Array) -> Seeds:
    return seeds(as_picture(*image), slots, size, by_colour)


def seeds_in(images: Images, slots: int, size: float, by_colour: bool) -> list[Float[np.ndarray, "_ 2"]]:
    """For each image, the row and column of each seed that finds an object."""
    found = in_batches(eqx.Partial(_seeds, slots, size, by_colour), images, *salience(images), size=10)
    return [places[present, ::-1] for places, present in zip(found.places, found.present, strict=True)]


def most_certain_objects(images: Images, places: list[Float[np.ndarray, "_ 2"]], size: float) -> int:
    """How many objects the fullest image has, touching or not. A seed with few pixels around it is a scrap."""
    most = 0
    for salient, seeded in zip(salience(images).salient, places, strict=True):
        areas = np.bincount(cdist(np.argwhere(salient), seeded).argmin(1)) if len(seeded) else np.zeros(0)
        most = max(most, int((areas >= _CERTAIN_AREA * size**2).sum()))
    return most


class ObjectFinder(eqx.Module):
    """Finds up to `slot_shape[0]` objects in an image of any size, and refuses more. Nothing in it is random."""

    slot_shape: tuple[int, int] = eqx.field(static=True)  # how many slots, and how wide
    object_size: float = eqx.field(static=True)  # pixels

    @abstractmethod
    def find(self, picture: Picture, regions: Outlined) -> Held:
        """The objects of one image."""

    @abstractmethod
    def redraw(self, picture: Picture, held: Held) -> Float[Array, "3 height width"]:
        """The image, as the slots remember it."""

    def _outlined(self, images: Images, seen: Salience) -> list[np.ndarray]:
        """The fields of `Outlined`, for each image."""
        slots = self.slot_shape[0]
        regions = object_regions(images, seen, self.object_size)
        check_room(int(regions.numbers.max()), slots)

        def by_slot(values: np.ndarray) -> np.ndarray:
            table = np.zeros((len(images), slots, *values.shape[1:]), values.dtype)
            table[regions.image, regions.ranks] = values
            return table

        fields = (regions.centres.astype(np.float32), regions.is_line, np.ones_like(regions.is_line))
        return [regions.numbers.astype(np.uint8), *map(by_slot, fields)]

    def segment(
        self, images: ArrayLike, seed: int = 0, iteration: int | None = None, by_row: bool = False
    ) -> FoundObjects:
        """Each object's looks, pixels, place and presence, and the redrawn images.

        Args:
            images: Of any one size.
            seed: Has no effect. It is here so that any kind of slots can be called alike.
            iteration: After how many rounds to look, for slots that take several. The default is the last.
            by_row: Marks srpr's own scenes, which are known to have room for all their objects.
        """
        pixels = as_pixels(images)
        check_masks_fit(pixels.shape, planes=2 * self.slot_shape[0] + 3)
        found = self.stopped_after(iteration).apply(_segment, pixels)
        if not by_row:
            self.check_full(pixels[found.presence.all(1)])
        return found

    def objects(
        self, images: ArrayLike, seed: int = 0, by_row: bool = False
    ) -> Float[np.ndarray, "n slots slot_width+3"]:
        """What a reasoner reads: looks, presence, x and y, or zeros for a slot with no object. See `segment`."""
        pixels = as_pixels(images)
        check_backgrounds(pixels)
        rows = self.apply(_objects, pixels)
        if not by_row:
            self.check_full(pixels[rows.any(2).all(1)])
        return rows

    def check_full(self, images: UInt8[np.ndarray, "full height width 3"]) -> None:
        """Refuse those images, in which every slot is taken, that have more objects than their regions show."""

    def widths(self, images: ArrayLike) -> Float[np.ndarray, "n slots"]:
        """How many pixels each object spans, across or down, whichever is more."""
        return self.apply(_widths, as_pixels(images))

    def stopped_after(self, iteration: int | None) -> "ObjectFinder":
        """The same model, with that many rounds."""
        return self

    def apply(self, function: PyTree, images: Images) -> PyTree:
        """`function(self, image, background, salient, *regions)` for each image."""
        area = prod(images.shape[1:3])
        at_once = int(np.clip(_PIXELS_AT_ONCE // area, 1, _MOST_AT_ONCE))
        step = _BATCHES_IN_A_PIECE * at_once
        results = None
        for start in range(0, len(images), step):
            some = images[start : start + step]
            seen = salience(some)
            piece = in_batches(eqx.Partial(function, self), some, *seen, *self._outlined(some, seen), size=at_once)
            if results is None:
                results = jax.tree.map(lambda part: np.empty((len(images), *part.shape[1:]), part.dtype), piece)
            for result, part in zip(jax.tree.leaves(results), jax.tree.leaves(piece), strict=True):
                result[start : start + step] = part
        return results


def _objects(model: ObjectFinder, image: Array, background: Array, salient: Array, *regions: Array) -> Array:
    held = model.find(as_picture(image, background, salient), Outlined(*regions))
    return object_rows(held.looks, held.frames.places(model.object_size), held.present, salient.shape)


def _widths(model: ObjectFinder, image: Array, background: Array, salient: Array, *regions: Array) -> Array:
    held = model.find(as_picture(image, background, salient), Outlined(*regions))
    return jnp.maximum(held.pixels.any(1).sum(1), held.pixels.any(2).sum(1))


def _segment(model: ObjectFinder, image: Array, background: Array, salient: Array, *regions: Array) -> FoundObjects:
    picture = as_picture(image, background, salient)
    held = model.find(picture, Outlined(*regions))
    present = held.present[:, None]
    places = held.frames.places(model.object_size)
    attention = held.frames.each(held.pixels, salient.shape)

    rows, columns = np.indices(salient.shape)
    distances = (columns - places[:, :1, None]) ** 2 + (rows - places[:, 1:, None]) ** 2
    nearest = jnp.where(present[..., None], distances, jnp.inf).argmin(0)
    owners = jnp.where(attention.any(0), attention.argmax(0), nearest)
    masks = jax.nn.one_hot(owners, len(places), axis=0)

    redrawn = model.redraw(picture, held).transpose(1, 2, 0).clip(0, 1)
    looks = present * held.looks.vectors()
    return FoundObjects._make([looks, masks, attention, redrawn, present * places, held.present.astype(jnp.float32)])
