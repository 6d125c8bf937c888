"""The errors that srpr raises for mistakes that a user can mend."""

from collections.abc import Iterable


class SrprError(ValueError):
    """Bad input or a bad file. The command line prints the message without a traceback."""


def check_choice(what: str, value: object, choices: Iterable[object]) -> None:
    """Refuse `value` unless it is one of `choices`, and list them."""
    valid = list(choices)
    if value not in valid:
        raise SrprError(f"Unknown {what} {value!r}. Choose from: {', '.join(map(str, valid))}.")


class SrprWarning(UserWarning):
    """A result that is true but poor. Whatever would give a wrong one is refused."""
