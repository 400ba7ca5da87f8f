"""Reads the arguments that many calls have in common."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import Any, TypeAlias, TypeVar

from . import _core

Ghosts: TypeAlias = int | Sequence[int | tuple[int, int]]
"""One width for all sides, or for each axis a width or a pair: below and above."""
Flags: TypeAlias = bool | Sequence[bool]
"""One flag for all axes, or one for each."""
Widths: TypeAlias = tuple[tuple[int, int], ...]

_Choice = TypeVar("_Choice", bound=Enum)


def refusal(text: str) -> _core.Error:
    return _core.Error(_core.message_prefix() + text)


def choice(choices: type[_Choice], name: str, word: str) -> _Choice:
    """The member that `word` spells, whatever its case, spaces and hyphens."""
    spelling = "_".join(str(word).lower().replace("-", " ").split())
    try:
        return choices[spelling]
    except KeyError:
        known = ", ".join(map(repr, choices.__members__))
        raise refusal(f"`{name}` is {word!r}. Use {known}.") from None


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def integers(name: str, values: Any) -> tuple[int, ...]:
    """A single number counts as a list of one."""
    try:
        numbers = tuple(map(operator.index, values if _is_list(values) else [values]))
    except TypeError:
        raise refusal(f"`{name}` is {values!r}. Give whole numbers.") from None
    if any(abs(number) >= 2**63 for number in numbers):
        raise refusal(f"`{name}` is {values!r}, which 64 bits do not hold.")
    return numbers


def _per_axis(name: str, value: Any, axes: int) -> list[Any]:
    values = list(value) if _is_list(value) else [value] * axes
    if len(values) != axes:
        raise refusal(f"`{name}` is {value!r}, but there are {axes} axes. Give one entry an axis.")
    return values


def flags(name: str, value: Flags, axes: int) -> tuple[int, ...]:
    values = _per_axis(name, value, axes)
    if any(flag not in (False, True) for flag in values):
        raise refusal(f"`{name}` is {value!r}. Give True or False, or one of them for each axis.")
    return tuple(map(int, values))


def widths(name: str, value: Ghosts, axes: int) -> Widths:
    sides = [integers(name, along) for along in _per_axis(name, value, axes)]
    if any(len(pair) not in (1, 2) or min(pair) < 0 for pair in sides):
        raise refusal(f"`{name}` is {value!r}. Give widths from 0 up, or pairs of them.")
    return tuple((pair[0], pair[-1]) for pair in sides)


def settings(options: Mapping[str, object]) -> dict[str, str]:
    """Keyword arguments, as the environment variables of the same names would spell them."""
    return {
        name: ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        for name, value in options.items()
        if value is not None
    }
