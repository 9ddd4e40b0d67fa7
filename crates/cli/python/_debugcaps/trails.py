"""The ops that a NaN or an infinity has come through, kept until it is known to matter.

Healthy programs make such values and then mask them, as the backward pass of `norm` does. So a
trail stays on its device, and is fetched for the collector to judge only if it reaches a result.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import torch

from . import collector, loop, tensors

# Each op holds copies of its tensors, and a mask may pass through any number.
MAX_OPS = 8

FINITE, MINUS_INFINITY, BAD = range(3)
"""A tensor's worst value. BAD is NaN or +inf, which no mask has."""


def grade(tensor: Any) -> int:
    return scan(tensor) if can_scan(tensor) else FINITE


def can_scan(tensor: Any) -> bool:
    if not (tensor.is_floating_point() and tensors.is_readable(tensor)):
        return False
    if tensor.is_cuda and torch.cuda.is_current_stream_capturing():
        return False
    # PyTorch cannot even convert the packed 4-bit floats.
    return tensor.element_size() > 1 or "float8" in str(tensor.dtype)


def scan(tensor: Any) -> int:
    """Grades a tensor where it lives."""
    # PyTorch has no sum for the 8-bit floats.
    if tensor.element_size() == 1:
        tensor = tensor.float()
    # The sum is the quickest pass, but finite values may overflow it.
    if math.isfinite(tensor.sum().item()):
        return FINITE
    least, greatest = (extreme.item() for extreme in tensor.aminmax())
    if math.isnan(greatest) or greatest == math.inf:
        return BAD
    return MINUS_INFINITY if least == -math.inf else FINITE


class Overwritten(NamedTuple):
    """An input that its op has written over, so that only its type and shape are known."""

    view: collector.Tensor


class Op(NamedTuple):
    name: str
    label: str
    inputs: list[Any]
    outputs: list[Any]


class Trail:
    def __init__(self, ops: list[Op], worst: int, *, is_excused: bool) -> None:
        self.ops = ops if len(ops) <= MAX_OPS else [*ops[: MAX_OPS - 1], ops[-1]]
        self.worst = worst
        # Loss scaling overflows on purpose, and then leaves the weights alone.
        self.is_excused = is_excused
        self.step = loop.step_number()
        self.is_inside_a_module = bool(loop.thread.modules)
        self.is_from_backward = loop.is_in_backward()
        # Whether the first op was handed it, and did not compute it.
        self.was_received = False
        # Whether it came from another rank, which knows more.
        self.is_foreign = False
        # Whether some op has made finite values of it.
        self.is_absorbed = False

    def convicts(self) -> bool:
        """Has the collector judge it, which announces the op if it blames one."""
        blame = collector.begin_blame()
        for op in self.ops:
            inputs = [view(tensor) for tensor in op.inputs]
            outputs = [view(tensor) for tensor in op.outputs]
            collector.blame_op(
                blame,
                collector.text(op.name),
                collector.text(op.label),
                collector.array(inputs),
                len(inputs),
                collector.array(outputs),
                len(outputs),
            )
        return bool(collector.end_blame(blame, self.step))


def view(tensor: Any) -> collector.Tensor:
    return tensor.view if isinstance(tensor, Overwritten) else tensors.fetched(tensor)


def copy(value: Any) -> Any:
    """What an op was given or gave, safe from the ops that follow."""
    if not isinstance(value, torch.Tensor):
        return torch.tensor(float(value), dtype=torch.float64, device="cpu")
    if tensors.is_readable(value):
        return value.detach().clone()
    return Overwritten(tensors.described(value))
