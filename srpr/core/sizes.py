"""The sizes that the paper's Table 3 gives to the convolution, to Slot Attention and to the PrediNet."""

from pydantic import PositiveInt

from srpr.checks.settings import Settings

HEADS = 16
RELATIONS = 8  # in each head
SLOTS = 6
SLOT_WIDTH = 32
ITERATIONS = 3
KERNEL = 12  # pixels
STRIDE = 6
CHANNELS = 32


class EncoderSizes(Settings):
    """The sizes of the convolution, and of the Slot Attention on top of it."""

    kernel: PositiveInt = KERNEL
    stride: PositiveInt = STRIDE
    channels: PositiveInt = CHANNELS
    slots: PositiveInt = SLOTS
    slot_width: PositiveInt = SLOT_WIDTH
    iterations: PositiveInt = ITERATIONS


TABLE_3 = EncoderSizes()
