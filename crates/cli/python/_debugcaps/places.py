"""Where in the program an op runs."""

from __future__ import annotations

import functools
import os
import sys
from types import CodeType, FrameType
from typing import NamedTuple

import torch

from . import collector, loop

PLUMBING = (os.path.dirname(torch.__file__) + os.sep, os.path.dirname(__file__) + os.sep)
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

Line = tuple[CodeType, int]


class Place(NamedTuple):
    module: loop.Known | None
    innermost: Line | None
    """The line that called PyTorch, which may be in a library of models."""
    own: Line | None
    """The innermost line of the user's."""

    def lines(self) -> str:
        lines = dict.fromkeys(line for line in (self.innermost, self.own) if line)
        return ", from ".join(f"{shortened(code.co_filename)}:{number}" for code, number in lines)


OURS_OR_TORCH, LIBRARY, USER = range(3)
owners: dict[str, int] = {}


def owner_of(file: str) -> int:
    if file.startswith(PLUMBING):
        return OURS_OR_TORCH
    is_library = file.startswith((STANDARD_LIBRARY, "<frozen")) or library_path(file)
    return LIBRARY if is_library else USER


@functools.cache
def library_path(file: str) -> str:
    """As in `torch/nn/functional.py`, or empty if the file is the user's."""
    whole = collector.text(file)
    return whole[len(whole) - collector.library_path_length(whole) :].decode(errors="replace")


def shortened(file: str) -> str:
    return library_path(file) or file.removeprefix(sys.path[0] + os.sep)


def here() -> Place:
    modules = loop.thread.modules
    module = modules[-1] if modules else None
    innermost = None
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        code = frame.f_code
        owner = owners.get(code.co_filename)
        if owner is None:
            owner = owners[code.co_filename] = owner_of(code.co_filename)
        if owner == USER:
            return Place(module, innermost, (code, frame.f_lineno))
        if owner == LIBRARY and innermost is None:
            innermost = (code, frame.f_lineno)
        frame = frame.f_back
    return Place(module, innermost, None)


# The backward pass knows its forward op only by the number of its node. More than any graph has
# are kept, and the oldest are written over.
NODES_KEPT = 1 << 18
forward_places: dict[int, tuple[int, Place]] = {}
newest_node = -1


def note_forward_op() -> None:
    """Autograd makes an op's node just before the op reaches us."""
    global newest_node
    node = torch._C._autograd._get_sequence_nr() - 1
    if node != newest_node:
        newest_node = node
        forward_places[node % NODES_KEPT] = (node, here())


def describe(op: str) -> str:
    """As in `log in encoder.0 (forward, train.py:12)`, for the op that is running."""
    node = torch._C._current_autograd_node()
    place = here()
    direction = "optimizer" if loop.thread.is_optimizing and not place.module else "forward"
    # Inside a module, a checkpoint is running its forward ops again.
    if node is not None and place.module is None:
        number = node._sequence_nr()
        noted, forward_place = forward_places.get(number % NODES_KEPT, (None, place))
        place = forward_place if noted == number else place
        direction = f"backward, {node.name()}"
    inside = f" in {place.module.label.decode()}" if place.module else ""
    return f"{op}{inside} ({', '.join(filter(None, [direction, place.lines()]))})"
