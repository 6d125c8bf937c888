"""Check srpr's annotated shapes on every call, while the tests run. conftest.py installs this check.

A general type checker would also insist on JAX's arrays where a test or a notebook passes NumPy's, which work as well.
This one reads only the shapes.
"""

import functools
import inspect
import re
import sys
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import jaxtyping
from jaxtyping import AbstractArray, AnnotationError, Shaped, install_import_hook, jaxtyped

HOOK_WORKS = sys.version_info < (3, 15)  # jaxtyping 0.3.11's hook passes importlib an argument that 3.15 has dropped
_FORMULA = re.compile(r"\w+[+*]\w+")


@functools.cache
def _any_array(axes):
    return Shaped[Any, axes]


def _has_shape(array, axes):
    try:
        return isinstance(array, _any_array(axes))
    except AnnotationError:  # an axis such as "slot_width+2", where no argument gives slot_width, may have any size
        return isinstance(array, _any_array(_FORMULA.sub("_", axes)))


def fits(value, annotation):
    """Whether the arrays in a value are as annotated. Within one call, jaxtyping holds each axis's name to one size."""
    parts = get_args(annotation)
    if get_origin(annotation) in (Union, UnionType):
        return value is None or any(fits(value, part) for part in parts if part is not NoneType)
    if get_origin(annotation) is tuple and isinstance(value, tuple) and Ellipsis not in parts:
        return len(value) == len(parts) and all(map(fits, value, parts))
    if inspect.isclass(annotation) and issubclass(annotation, AbstractArray) and hasattr(value, "dtype"):
        return _has_shape(value, annotation.dim_str)
    return True


def checked(function):
    """The same function, which first checks its arguments, and then what it returns."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args, **kwargs):
        if function.__name__ == "__init__" and hasattr(args[0], "__post_init__"):
            return function(*args, **kwargs)  # such a class converts its arguments to what its fields say
        for name, value in signature.bind(*args, **kwargs).arguments.items():
            parameter = signature.parameters[name]
            values = value if parameter.kind is parameter.VAR_POSITIONAL else [value]
            if not all(fits(each, parameter.annotation) for each in values):
                raise TypeError(f"{name} does not have the shape of {parameter.annotation}")
        returned = function(*args, **kwargs)
        if not fits(returned, signature.return_annotation):
            raise TypeError(f"The result does not have the shape of {signature.return_annotation}")
        return returned

    return call


def _names_a_shape(annotation):
    if isinstance(annotation, str):
        return "[" in annotation
    is_array = inspect.isclass(annotation) and issubclass(annotation, AbstractArray)
    return is_array or any(map(_names_a_shape, get_args(annotation)))


def _jaxtyped_if_it_has_shapes(typechecker):
    def decorate(thing):
        if inspect.isfunction(thing) and not any(map(_names_a_shape, thing.__annotations__.values())):
            return thing
        return jaxtyped(thing, typechecker=typechecker)

    return decorate


def check_on_import(package):
    """Check the package's modules that are imported from now on.

    The hook puts `jaxtyping.jaxtyped` on every function. Most name no shape, and wrapping them only costs time.
    """
    if HOOK_WORKS:
        jaxtyping.jaxtyped = _jaxtyped_if_it_has_shapes
        install_import_hook(package, f"{__name__}.checked")
