"""The objects that a frozen step has found in some images, kept on disk for all of srpr's processes.

Nothing rests on these files. One that is missing or damaged is made again, bit for bit.
"""

import hashlib
import io
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from zipfile import BadZipFile

import jax
import numpy as np

from srpr import machine
from srpr.checks.errors import SrprError
from srpr.store.files import write
from srpr.store.places import PACKAGE, cache_folder, shrink_caches


def _source_hash() -> bytes:
    """Of all of srpr's code, so that nothing outlives an edit or an upgrade."""
    digest = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


_SOURCE_HASH = _source_hash()  # now, while the files are the code that is running


def _file_name(model: Any, described: object) -> str:
    digest = hashlib.sha256(_SOURCE_HASH)
    digest.update(repr((described, machine.description())).encode())
    for weight in jax.tree.leaves(model):
        digest.update(np.asarray(weight).tobytes())
    return f"{digest.hexdigest()}.npz"


def encoded_once(encode: Callable[[], np.ndarray], model: Any, described: object) -> np.ndarray:
    """What `encode` returns, from the disk if it has been worked out before.

    Args:
        encode: Finds the objects.
        model: The slots that it uses.
        described: Its `repr` holds a hash of the images' bytes, and whatever else decides the result.
    """
    folder = cache_folder("encoded")
    if folder is None:
        return encode()
    path = folder / _file_name(model, described)
    with suppress(OSError, EOFError, KeyError, ValueError, BadZipFile), path.open("rb") as file:
        objects = np.load(file)["objects"]  # this checks the archive's checksum
        path.touch()
        return objects

    objects = encode()
    content = io.BytesIO()
    np.savez(content, objects=objects)
    with suppress(OSError, SrprError):  # a full disk, or another process that is removing files too
        write(path, content.getvalue(), durable=False)
        shrink_caches()
    return objects
