"""Under `--collect torch`: prints how much longer a step takes with our hooks than without.

Two processes differ by more than the hooks cost. So this one takes them out for every other step.
"""

import statistics
import sys

import torch
from training import timed_step

PAIRS = 100

guard = sys.modules["_debugcaps.guard"]
hooked_call = torch.nn.Module.__call__


def step(*, with_hooks: bool) -> float:
    # The other hooks run once a step, and this makes them return at once.
    guard.has_failed = not with_hooks
    torch.nn.Module.__call__ = hooked_call if with_hooks else hooked_call.__wrapped__
    return timed_step()


ratios = [step(with_hooks=True) / step(with_hooks=False) for _ in range(PAIRS)]
print("ratio", statistics.median(ratios))
