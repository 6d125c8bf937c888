"""The check of annotated shapes is itself in force, and tells a right shape from a wrong one."""

import numpy as np
import pytest
from jaxtyping import Array, Float, TypeCheckError, jaxtyped

from srpr.core.sparsity import large_share
from tests.shapes import HOOK_WORKS, checked


@jaxtyped(typechecker=checked)
def joined(rows: Float[Array, "n width"], more: Float[Array, "m width"] | None, drop=0) -> Float[Array, "n+1 width"]:
    return np.vstack([rows, rows[:1] if more is None else more])[drop:]


@pytest.mark.skipif(not HOOK_WORKS, reason="jaxtyping's import hook does not run on this Python")
def test_the_packages_own_functions_are_checked():
    with pytest.raises(TypeCheckError, match="large_share"):
        large_share(np.ones(3))


def test_right_shapes_pass_in_any_array_library():
    assert joined(np.ones((2, 3)), np.ones((1, 3))).shape == joined(np.ones((2, 3)), None).shape == (3, 3)


def test_an_axis_has_one_size_in_all_arguments():
    with pytest.raises(TypeCheckError, match="parameters"):
        joined(np.ones((2, 3)), np.ones((1, 4)))


def test_the_result_is_checked_against_the_arguments():
    with pytest.raises(TypeCheckError, match="return value"):
        joined(np.ones((2, 3)), None, drop=1)
