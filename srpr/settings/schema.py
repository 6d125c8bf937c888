"""Everything that decides what a run computes. `Pretraining`, `Stage1` and `Stage2` are the stored forms."""

import re
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from srpr.checks.errors import SrprError
from srpr.checks.settings import Seed, Settings, Share, Widths
from srpr.core.schedule import Schedule
from srpr.core.sizes import HEADS, RELATIONS, EncoderSizes
from srpr.settings.hashing import FORMAT_1_DATASETS, digest
from srpr.settings.own import OwnPart, name_of

# Raise a number when the maths behind it changes. That renames the runs that used it, so none is reused stale.
# These are shared by many parts. A part or a task carries its own `revision`.
REVISIONS = {"relations_game": 1, "sort_of_clevr": 1, "loop": 1, "slot_attention": 1, "transfer": 1, "trees": 1}

Size = Literal["small", "big"]
Question = Literal["after", "in_g"]
_LONGEST_IN_LABEL = 24  # characters of a task's name


def _for_folder(name: str) -> str:
    return re.sub(r"[^\w.+-]", "_", name)[:_LONGEST_IN_LABEL]


class Recipe(Schedule, EncoderSizes):
    """A schedule, the amount of data, and the sizes of one model. docs/profiles.md says what each field sets."""

    scenes: PositiveInt
    test_scenes: PositiveInt
    head: Widths  # the task MLP's hidden layers
    heads: PositiveInt = HEADS
    relations: PositiveInt = RELATIONS
    positions: bool = True  # whether each head of a PrediNet also reports where it looked
    key_size: PositiveInt | None = None
    g: Widths | None = None
    f: Widths | None = None
    pool: PositiveInt = 1
    object_size: PositiveFloat | None = None  # pixels; a hint, for the encoders that otherwise measure it
    easy_start: Share = 0.0  # the share of the steps that favour a task's easy scenes
    standardised: bool = False  # whether stage 1 standardises the task MLP's first layer over each batch
    raw_inputs: bool = False  # whether stage 2's task MLP reads the relations as they are, and not standardised
    questions: PositiveInt | None = None  # how many of a scene's questions a batch asks, if not all

    @model_validator(mode="after")
    def _standardises_whole_batches(self) -> Self:
        if self.standardised and self.piece:
            raise ValueError("a batch that is standardised cannot be taken in pieces. Unset `piece` or `standardised`")
        if self.standardised and self.batch_size == 1:
            raise ValueError("a batch of one scene cannot be standardised. Raise `batch_size`, or unset `standardised`")
        return self

    def size(self, name: str) -> Any:
        """One of the sizes that may be unset, for a part that needs it."""
        if getattr(self, name) is None:
            raise SrprError(f"This model needs the recipe to set `{name}`.")
        return getattr(self, name)


class RunSettings(Settings):
    """The settings of one folder in the run store."""

    seed: Seed
    revised: dict[str, int] = {}  # the revision of each part or task that has passed its first

    def __hash__(self) -> int:
        return hash(self.digest)

    @property
    def label(self) -> str:
        """A few words for folder names and progress lines."""
        raise NotImplementedError

    @property
    def parts(self) -> set[str]:
        """The names of what this run depends on."""
        raise NotImplementedError

    @property
    def digest(self) -> str:
        """Twelve hex digits that change whenever the result could."""
        return digest(self, {part: REVISIONS.get(part, 1) for part in self.parts})


class SpriteLoss(Settings):
    """The terms of the sprite decoder's loss. `srpr.core.decoders` explains each."""

    colour_noise: PositiveFloat
    outliers: PositiveFloat
    slot_cost: NonNegativeFloat
    overlap_cost: NonNegativeFloat


class Pointwise(Settings):
    """The sizes of a spatial-broadcast decoder with 1×1 layers."""

    widths: Widths
    octaves: NonNegativeInt


class Local(Settings):
    """What `local_sa` takes its objects to be like. `srpr.beyond.local.survey` measures both."""

    object_size: PositiveFloat  # pixels
    by_colour: bool  # whether a change of colour marks a new object


class Backbone(Settings):
    """A frozen network whose features the slots redraw, as `srpr.beyond.feature_slots` explains."""

    name: str
    fingerprint: str
    features: PositiveInt  # in each cell of its grid
    components: PositiveInt  # the principal ones, which the slots read
    blending: PositiveFloat  # cells whose cosine is within about this of 1 are averaged
    sharpness: PositiveFloat  # how much a slot's error at a cell counts against its share of that cell


class Pretraining(RunSettings, EncoderSizes):
    """Slot Attention's training by reconstruction. With no `sprites`, `pointwise` or `local`, it is Locatello's."""

    dataset: str
    scenes: PositiveInt
    schedule: Schedule
    octaves: NonNegativeInt
    pixel_stride: PositiveInt  # the loss sees one row and one column in this many
    sprites: SpriteLoss | None = None
    pointwise: Pointwise | None = None
    local: Local | None = None
    earlier_gradient: Share = 1.0  # how much passes back to the iteration before
    size: Size = "small"  # "big" attends to a cell for every pixel
    grid: bool = False  # `better_slots`: objects on the Relations Game's grid, and slots seeded from the map
    data: str | None = None  # the fingerprint of a user's images
    shape: tuple[PositiveInt, PositiveInt] | None = None  # their height and width
    start: "Pretraining | None" = None  # a warm start: the run whose encoder and Slot Attention it begins with
    held: Share = 0.0  # the share of the steps for which those stay still, while the new decoder learns
    sampled_pixels: PositiveInt | None = None  # the loss sees this many of an image, and not whole rows and columns
    backbone: Backbone | None = None  # with one, the pixels that the loss samples are the cells of its grid

    __hash__ = RunSettings.__hash__

    def changed(self, **changes: Any) -> Self:
        """A copy with some fields replaced. A warm start follows a change of seed or of size."""
        if self.start and "start" not in changes:
            shared = {name: value for name, value in changes.items() if name in ("seed", *EncoderSizes.model_fields)}
            changes["start"] = self.start.changed(**shared)
        return super().changed(**changes)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.schedule.piece:
            raise ValueError("a pretraining batch shares its sampled pixels, and cannot be taken in pieces")
        if self.schedule.plateau:
            raise ValueError("pretraining has no accuracy that could level off")
        if self.pixel_stride > 1 and not (self.sprites or self.pointwise or self.local):
            raise ValueError("Locatello's decoder draws every pixel, and needs a pixel_stride of 1")
        if self.sampled_pixels and not self.pointwise:
            raise ValueError("only a decoder of 1×1 layers can draw a sample of single pixels")
        return self

    @property
    def label(self) -> str:
        traits = {"local": self.local, "broadcast": self.pointwise, "big": self.size == "big", "grid": self.grid}
        traits["warm"] = self.start
        if self.backbone:
            traits = {"features": True, _for_folder(self.backbone.name): True}
        words = [word for word, applies in traits.items() if applies]
        return "-".join(["slots", *words, _for_folder(self.dataset), f"seed{self.seed}"])

    @property
    def parts(self) -> set[str]:
        if self.local:
            return {self.dataset, "loop", "local_sa"}
        if self.backbone:
            return {self.dataset, "loop", "slot_attention", "feature_slots"}
        return {self.dataset, "loop", "slot_attention"} | ({"better_slots"} if self.grid else set())


class Stage1(RunSettings):
    """Training a whole network on one task."""

    task: str
    encoder: str | OwnPart
    reasoner: str | OwnPart
    recipe: Recipe
    pretraining: Pretraining | None = None
    attention: str | OwnPart = "softmax"
    penalty: str | OwnPart = "none"
    strength: NonNegativeFloat = 0.0
    question: Question = "after"
    data: str | None = None  # the fingerprint of a user's scenes
    own_task: bool = False  # whether the task is the user's too, and not just its scenes
    extensions: tuple[str | OwnPart, ...] = ()
    options: dict[str, dict[str, Any]] = {}  # by extension, those that are not at their defaults
    missing: Share = 0.0  # of the ground truth's objects
    code: str | None = None  # the fingerprint of a user's own parts, and of any `Frozen` function
    version: str | None = Field(default=None, exclude=True)  # the same for every seed, for tables. It is in no hash

    @property
    def own_parts(self) -> list[OwnPart]:
        """The parts that a user wrote."""
        every = (self.encoder, self.reasoner, self.attention, self.penalty, *self.extensions)
        return [part for part in every if isinstance(part, OwnPart)]

    @property
    def model_label(self) -> str:
        """The model and its task, for folder names."""
        return f"{name_of(self.encoder)}-{name_of(self.reasoner)}-{_for_folder(self.task)}"

    @property
    def label(self) -> str:
        return f"{self.model_label}-seed{self.seed}"

    @property
    def parts(self) -> set[str]:
        names = {part for part in (self.encoder, self.reasoner, *self.extensions) if isinstance(part, str)}
        if self.task in FORMAT_1_DATASETS and not self.own_task:
            names.add(FORMAT_1_DATASETS[self.task])
        if self.pretraining:
            names |= self.pretraining.parts
        return names | {"loop"}


class Stage2(RunSettings):
    """Training a new task MLP on the frozen network of `source`. `data` and `own_task` are as in `Stage1`."""

    source: Stage1
    task: str
    recipe: Recipe
    data: str | None = None
    own_task: bool = False

    @property
    def label(self) -> str:
        return f"{self.source.model_label}-to-{_for_folder(self.task)}-seed{self.seed}"

    @property
    def parts(self) -> set[str]:
        return self.source.parts | {"transfer"}
