"""The one error that bad input raises, and the checks that every part shares."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """Bad input. The message is one line: the value, the rule and the remedy."""


def require_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Refuse a value that is not one of `choices`."""
    if value not in list(choices):
        listed = ", ".join(map(repr, choices))
        raise InputError(f"{name}={value!r} is not known: choose from {listed}.")


def require_count(name: str, value: Any, least: int = 1) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(
            f"{name}={value!r} is not allowed: give a whole number of at least {least}."
        )


def require_share(name: str, value: Any) -> None:
    """Refuse anything but a number from 0 to 1."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name}={value!r} is not allowed: give a number from 0 to 1.")


def require_coverage(value: Any) -> None:
    """Refuse anything but a share that an interval can hold."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(
            f"coverage={value!r} is not allowed: "
            "give one share between 0 and 1, such as 0.9."
        )


def one_line(error: BaseException) -> str:
    """An error's kind and message, for a log or for the message of another."""
    return " ".join(f"{type(error).__name__}: {error}".split())
