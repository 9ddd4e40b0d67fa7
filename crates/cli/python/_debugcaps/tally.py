"""How much `--check-values` has checked, so that a clean run can be told from an unchecked one.

A process may be killed or leave by `_exit`, so the totals are told as they grow.
"""

from __future__ import annotations

import os

import torch

from . import collector, guard, loop

tensors = 0
# A forked child inherits its parent's count of steps.
inherited_steps = 0


def count_tensor() -> None:
    global tensors
    tensors += 1
    # At each doubling, for a program that has no steps. A loader's batches are seen in its parent.
    if tensors & (tensors - 1) == 0 and torch.utils.data.get_worker_info() is None:
        tell("clean")


def tell(outcome: str) -> None:
    """`outcome` is `clean`, `found`, or `failed` if the hooks have given up."""
    if tensors or outcome != "clean":
        steps = loop.steps_begun - inherited_steps
        collector.values_checked(tensors, steps, collector.text(outcome))


def start_afresh() -> None:
    global tensors, inherited_steps
    tensors = 0
    inherited_steps = loop.steps_begun


def watch() -> None:
    os.register_at_fork(after_in_child=start_afresh)
    guard.at_failure.append(lambda: tell("failed"))
