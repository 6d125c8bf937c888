"""How each way of loading grows with ten times the pictures: `python -m benchmarks.loading`."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import srpr

USUAL = 1000  # pictures
REPEATS = 3


def write_pictures(n: int, folder: Path) -> None:
    """The same scenes as class folders, as a table beside those, and as an .npz file."""
    images = srpr.sprites(n).images
    labels = np.arange(n) % 2
    names = [f"pictures/{label}/{number}.png" for number, label in enumerate(labels)]
    for name, image in zip(names, images, strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / name, compress_level=1)
    pd.DataFrame({"file": names, "label": labels}).to_csv(folder / "labels.csv", index=False)
    np.savez(folder / "scenes.npz", images=images, labels=labels)


def seconds(path: Path) -> float:
    """The least processor time of a few loads."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        srpr.load_scenes(path)
        times.append(time.process_time() - start)
    return min(times)


def main(scratch: Path) -> pd.DataFrame:
    columns = {}
    for n in (USUAL, 10 * USUAL):
        write_pictures(n, scratch / str(n))
        columns[n] = {name: seconds(scratch / str(n) / name) for name in ("pictures", "labels.csv", "scenes.npz")}
    table = pd.DataFrame(columns)
    return table.assign(growth=table[10 * USUAL] / table[USUAL])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(main(Path(folder)).round(2))
