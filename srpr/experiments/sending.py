"""Sending experiments down a pipe to a worker, with any classes that were defined in a notebook.

cloudpickle sends such a class as an empty one that it fills in afterwards. Equinox reads a module's fields as the class
is made, so its classes are made here with their fields in place, and only their methods are filled in. A worker
checks by its hash that an experiment has arrived whole.
"""

import abc
import dataclasses
import inspect
import io
import types
from typing import Any

import cloudpickle
import equinox as eqx

_MADE_WITH_THE_CLASS = {
    "__abstractclassvars__",
    "__abstractmethods__",
    "__abstractvars__",
    "__annotations__",
    "__dataclass_fields__",
    "__dataclass_params__",
    "__delattr__",
    "__dict__",
    "__match_args__",
    "__setattr__",
    "__weakref__",
    "_abc_impl",
}


def _until_filled_in(self: Any) -> None:
    """Stands in for a class's own `__init__` or `__post_init__`, whose presence Equinox notes as the class is made."""


def _make_class(
    name: str, bases: tuple[type, ...], fields: dict[str, dict[str, Any]], init_vars: list[str], initialisers: list[str]
) -> type:
    namespace: dict[str, Any] = {name: dataclasses.field(**options) for name, options in fields.items()}
    namespace["__annotations__"] = dict.fromkeys(fields, Any) | dict.fromkeys(init_vars, dataclasses.InitVar)
    namespace |= dict.fromkeys(initialisers, _until_filled_in)
    return types.new_class(name, bases, exec_body=lambda body: body.update(namespace))


def _fill_in(cls: type, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(cls, name, value)
    abc.update_abstractmethods(cls)


def _options(field: dataclasses.Field) -> dict[str, Any]:
    options = {name: getattr(field, name) for name in ("default", "default_factory", "init", "kw_only")}
    given = {name: value for name, value in options.items() if value is not dataclasses.MISSING}
    return given | {"metadata": dict(field.metadata)}


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        reduced = super().reducer_override(obj)
        is_importable = reduced is NotImplemented
        if is_importable or not isinstance(obj, type(eqx.Module)):
            return reduced
        cls: Any = obj
        declared = inspect.get_annotations(cls)
        init_vars = [name for name, kind in declared.items() if isinstance(kind, dataclasses.InitVar)]
        names = {*init_vars, *(field.name for field in dataclasses.fields(cls))}
        fields = {name: _options(cls.__dataclass_fields__[name]) for name in declared if name in names}
        attributes = {name: value for name, value in vars(cls).items() if name not in {*_MADE_WITH_THE_CLASS, *fields}}
        if cls.__dataclass_params__.init:  # it was generated from the fields, and will be again
            attributes.pop("__init__", None)
        initialisers = [name for name in ("__init__", "__post_init__") if name in attributes]
        arguments = (cls.__name__, cls.__bases__, fields, init_vars, initialisers)
        return _make_class, arguments, attributes, None, None, _fill_in


def packed(value: Any) -> bytes:
    """What `pickle.load` turns back into `value`, in a process that has not seen the notebook."""
    message = io.BytesIO()
    _Pickler(message).dump(value)
    return message.getvalue()
