"""Trains a small transformer, and prints what a step takes. Its argument is a tool of PyTorch's.

Each figure is the least CPU time of any step, which other work on the machine disturbs least.
"""

import contextlib
import os
import sys
import time

import torch
from training import timed_step

STEPS = 60


def cpu_seconds_of_parent() -> float:
    threads = f"/proc/{os.getppid()}/task"
    total = 0
    for thread in os.listdir(threads):
        with open(f"{threads}/{thread}/schedstat") as figures:
            total += int(figures.read().split()[0])
    return total / 1e9


tools = {
    "none": contextlib.nullcontext,
    "profiler": torch.profiler.profile,
    "anomaly": torch.autograd.detect_anomaly,
}

with tools[sys.argv[1]]():
    began = time.monotonic()
    parent_began = cpu_seconds_of_parent()
    times = [timed_step() for _ in range(STEPS)]
    parent_share = (cpu_seconds_of_parent() - parent_began) / (time.monotonic() - began)
print("step_ms", min(times) * 1e3)
print("parent_percent", parent_share * 100)
