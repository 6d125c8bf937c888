"""Writing files so that a reader never sees half of one, and weights that load by name."""

import errno
import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import jax
import numpy as np
import safetensors
import safetensors.numpy
from filelock import AcquireReturnProxy, FileLock

from srpr.checks.errors import SrprError

Tree = TypeVar("Tree")
# Some stores name the weights of a user's own part with a further level, as in "reasoner.weights.mlp".
_WRAPPED = re.compile(r"^((?:encoder\.|reasoner\.)+)weights\.")
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)  # what file systems answer that have none


def write(path: Path, content: bytes | str, durable: bool = True) -> None:
    """Write to a temporary file, then rename it. A durable write reaches the disk before its name does."""
    temporary = path.with_name(f".{path.name}.{uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:  # after Ctrl-C too
        with suppress(OSError):
            temporary.unlink()


def _unwritable(path: Path, error: OSError) -> SrprError:
    return SrprError(f"Cannot write {path}: {error.strerror}. Finished runs are kept.")


def locked(path: Path) -> AcquireReturnProxy:
    """For a `with` statement: wait until no other process holds the lock file, and then hold it."""
    try:
        return FileLock(path, fallback_to_soft=False).acquire()  # a soft lock would outlive a job that was killed
    except OSError as error:
        if error.errno in _NO_LOCKS:
            raise SrprError(
                f"The file system of {path.parent} has no file locks, which keep two jobs from spoiling one run. "
                "Choose an output folder on another disk, or mount this one with flock."
            ) from error
        raise _unwritable(path, error) from error


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()


def _named_leaves(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}


def save_weights(path: Path, tree: Any, notes: dict[str, Any]) -> None:
    """Save each leaf under its path in the tree, with `notes` and a checksum as metadata."""
    arrays = {name: np.array(leaf, order="C") for name, leaf in _named_leaves(tree).items()}
    metadata = {"srpr": json.dumps(notes | {"sha256": _checksum(arrays)})}
    write(path, safetensors.numpy.save(arrays, metadata))


def read_weights(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """A file's arrays by name, and its notes."""
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            notes = json.loads((file.metadata() or {})["srpr"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if notes["sha256"] != _checksum(arrays):
            raise ValueError("its checksum is wrong")
    except (OSError, safetensors.SafetensorError, KeyError, ValueError) as error:
        raise SrprError(f"{path} is damaged or missing ({error}). Delete its folder to train it again.") from error
    return arrays, notes


def load_weights(path: Path, like: Tree, digest: str | None = None) -> tuple[Tree, dict[str, Any]]:
    """Fill a tree like `like` from a file, and return its notes too. Names, shapes and `digest` must all match."""
    arrays, notes = read_weights(path)
    expected = _named_leaves(like)
    unwrapped = {_WRAPPED.sub(r"\1", name): array for name, array in arrays.items()}
    if arrays.keys() != expected.keys() and unwrapped.keys() == expected.keys():
        arrays = unwrapped
    for name in sorted(expected.keys() | arrays.keys()):
        found = arrays[name].shape if name in arrays else "absent"
        wanted = expected[name].shape if name in expected else "absent"
        if found != wanted:
            raise SrprError(f"{path} holds another architecture: {name} is {found} there, and {wanted} in the model.")
    if digest and notes.get("digest") != digest:
        raise SrprError(f"{path} was trained with other settings: {notes.get('digest')}, not {digest}.")
    leaves = jax.device_put([arrays[name] for name in expected])
    return jax.tree.structure(like).unflatten(leaves), notes
