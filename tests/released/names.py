"""Finding the names that a checkout's exports, docs and notebooks use, and describing their signatures."""

import ast
import dataclasses
import inspect
import re
import typing
from contextlib import redirect_stdout, suppress
from functools import cached_property
from importlib import import_module
from io import StringIO

import nbformat

PUBLIC = ["srpr", "srpr.models", *(f"srpr.api.{name}" for name in ("data", "training", "measures", "display", "paper"))]
COMMANDS = ("run", "status", "init", "bench")
PLAIN = (type(None), bool, int, float, str, tuple, dict)


def look_up(address):
    """The object at "module:name" or "module:Class.member"."""
    module, _, path = address.partition(":")
    found = import_module(module)
    for name in path.split("."):
        found = getattr(found, name)
    return found


def parameters(function):
    """Each parameter as [name, kind], followed by its default if it has one."""
    described = []
    for parameter in inspect.signature(function).parameters.values():
        entry = [parameter.name, parameter.kind.name]
        if parameter.default is not parameter.empty:
            entry.append(repr(parameter.default) if isinstance(parameter.default, PLAIN) else "an object")
        described.append(entry)
    return described


def members(cls):
    """A class's fields, properties and methods, leaving out those that it inherits from other packages."""
    names = {field.name for field in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else set()
    for base in filter(is_ours, cls.__mro__):
        names |= set(vars(base)) | set(inspect.get_annotations(base))
    return {name for name in names if name == "__call__" or not name.startswith(("_", "model_"))}


def flags(command):
    """The options in a command's help, and the choices that it lists."""
    text = StringIO()
    with redirect_stdout(text), suppress(SystemExit):
        look_up("srpr.jobs.cli:main")([command, "--help"])
    choices = ",".join(re.findall(r"\{([\w,]+)\}", text.getvalue()))
    return sorted({*re.findall(r"--[a-z-]+", text.getvalue()), *filter(None, choices.split(","))})


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("srpr")


def examples(root):
    """The Python examples of the README and the manual, by page and then by number."""
    pages = {path.name: path.read_text(encoding="utf-8") for path in [root / "README.md", *root.glob("docs/*.md")]}
    found = {name: re.findall(r"```python\n(.*?)```", pages[name], flags=re.DOTALL) for name in sorted(pages)}
    return {name: {f"{number:02}": code for number, code in enumerate(found[name])} for name in found if found[name]}


def _programs(root):
    for path in sorted(root.glob("notebooks/*.ipynb")):
        yield from (cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code")
    for page in examples(root).values():
        yield from page.values()


def _attributes_read(root):
    """The name of every attribute that a notebook or the manual reads from anything."""
    nodes = (node for program in _programs(root) for node in ast.walk(ast.parse(program)))
    return {"__call__"} | {node.attr for node in nodes if isinstance(node, ast.Attribute)}


def _classes_in(annotation):
    if inspect.isclass(annotation) and is_ours(annotation):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _classes_in(argument)


def _handed_out(thing):
    """The annotation of what a function returns, or of what a property holds."""
    if isinstance(thing, property):
        thing = thing.fget
    if isinstance(thing, cached_property):
        thing = thing.func
    return getattr(thing, "__annotations__", {}).get("return")


def public_addresses():
    exported = [f"{module}:{name}" for module in PUBLIC for name in import_module(module).__all__]
    return [*exported, "srpr.settings:Recipe"]


def classes_behind(addresses):
    """By name, each of srpr's classes that a user can get hold of through these addresses."""
    waiting = []
    for thing in map(look_up, addresses):
        waiting += [*_classes_in(thing), *_classes_in(_handed_out(thing))]
    classes = {}
    while waiting:
        cls = waiting.pop()
        if cls.__name__ not in classes:
            classes[cls.__name__] = cls
            for name in members(cls):
                handed_out = _handed_out(getattr(cls, name, None))
                waiting += [*_classes_in(handed_out), *_classes_in(inspect.get_annotations(cls).get(name))]
    return classes


def _signature(thing):
    is_exception = inspect.isclass(thing) and issubclass(thing, Exception)
    return parameters(thing) if callable(thing) and is_ours(thing) and not is_exception else None


def released_names(root):
    """The signature, or None, of each public name; and the members in use of each class that a user can get hold of."""
    addresses = public_addresses()
    attributes = _attributes_read(root)
    classes = {}
    for name, cls in classes_behind(addresses).items():
        in_use = {member: getattr(cls, member, None) for member in sorted(members(cls) & attributes)}
        classes[name] = {key: _signature(value) if inspect.isroutine(value) else None for key, value in in_use.items()}
    names = {address: _signature(look_up(address)) for address in addresses}
    return {"names": names, "classes": classes, "commands": {command: flags(command) for command in COMMANDS}}
