"""How large a set of scenes may be. All of its images are held in memory, as three bytes a pixel."""

from srpr.checks.errors import SrprError

MAX_SIDE = 256
MAX_SCENES = 1_000_000
MAX_BYTES = 8 * 10**9
MAX_CLASSES = 1000
MAX_TASKS = 1000
CHANNELS = 3
_GIGABYTE = 10**9


def check_count(n: int) -> None:
    """Refuse too many scenes."""
    if n > MAX_SCENES:
        raise SrprError(f"{n:,} scenes are too many: the limit is {MAX_SCENES:,} scenes.")


def check_size(n: int, height: int, width: int, max_side: int | None = MAX_SIDE) -> None:
    """Refuse `n` images that are past a limit, before any memory is spent on them."""
    check_count(n)
    if min(height, width) < 1:
        raise SrprError(f"Images of {height}×{width} have no pixels.")
    if max_side and max(height, width) > max_side:
        raise SrprError(
            f"Images of {height}×{width} are too large: the limit is {max_side} pixels a side. "
            "Shrink them, as srpr.load_scenes(pictures, size=64) does."
        )
    needed = int(n) * height * width * CHANNELS
    if needed > MAX_BYTES:
        raise SrprError(
            f"{n:,} images of {height}×{width} take {needed / _GIGABYTE:.1f} GB: the limit is "
            f"{MAX_BYTES / _GIGABYTE:.0f} GB. Use fewer scenes, or smaller ones."
        )
