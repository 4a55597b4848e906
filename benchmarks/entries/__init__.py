"""What `sweep.py` times. Each module has `SIZES`, the small, usual and ten-times inputs, and `entries(size)`."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Reference(NamedTuple):
    """What an entry is timed beside, and the largest ratio that meets the target."""

    name: str
    call: Callable[[], Any]
    target: float


class Entry(NamedTuple):
    """`name` starts with the public name, less "sr.", and may go on after a comma."""

    name: str
    call: Callable[[], Any]
    reference: Reference


def peer(name: str, call: Callable[[], Any]) -> Reference:
    """Another tool for the same job. We aim to be twice as fast."""
    return Reference(f"peer: {name}", call, 0.5)


def floor(name: str, call: Callable[[], Any]) -> Reference:
    """Work that no method for the job avoids. We aim to be within three times it."""
    return Reference(f"floor: {name}", call, 3)
