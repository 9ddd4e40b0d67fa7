"""Trains on three ranks over gloo, once for each scenario, under PyTorch's profiler.

Each scenario leaves a folder of traces. The seconds that its steps take, at the pace of the median one,
are printed as JSON. The work sleeps, so a busy machine changes little.
"""

import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

import torch
import torch.distributed as dist
from torch.profiler import profile, record_function, schedule

RANKS = 3
STEPS = 6


@dataclass
class Scenario:
    """Times are milliseconds, and a tuple has one for each rank."""

    loader: int = 0
    encoder: tuple[int, ...] = (60, 60, 60)
    decoder: tuple[int, ...] = (60, 60, 60)
    has_barrier: bool = False


SCENARIOS = {
    "even": Scenario(),
    "slow-loader": Scenario(loader=400),
    # Each rank has as much to do as the others, but not at the same time.
    "barrier": Scenario(encoder=(400, 20, 20), decoder=(20, 400, 400), has_barrier=True),
    "no-barrier": Scenario(encoder=(400, 20, 20), decoder=(20, 400, 400)),
    "slow-rank": Scenario(encoder=(60, 660, 60)),
    "spread": Scenario(encoder=(260, 260, 260)),
}


class Samples(torch.utils.data.IterableDataset):
    def __init__(self, milliseconds: int) -> None:
        self.milliseconds = milliseconds

    def __iter__(self) -> Iterator[torch.Tensor]:
        while True:
            time.sleep(self.milliseconds / 1000)
            yield torch.ones(16)


def train(name: str, scenario: Scenario, rank: int) -> float:
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(16, 16))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batches = iter(torch.utils.data.DataLoader(Samples(scenario.loader)))
    ends = []
    # DDP rebuilds its buckets in the second step.
    with profile(schedule=schedule(wait=1, warmup=2, active=STEPS, repeat=1)) as profiler:
        for _ in range(3 + STEPS):
            batch = next(batches)
            with record_function("encoder"):
                time.sleep(scenario.encoder[rank] / 1000)
            if scenario.has_barrier:
                dist.barrier()
            with record_function("decoder"):
                time.sleep(scenario.decoder[rank] / 1000)
            model(batch).sum().backward()
            optimizer.step()
            ends.append(time.monotonic())
            profiler.step()
    os.makedirs(name, exist_ok=True)
    profiler.export_chrome_trace(f"{name}/rank{rank}.json")
    return STEPS * median_low(end - start for start, end in pairwise(ends[-1 - STEPS :]))


def run(rank: int) -> None:
    dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=RANKS)
    seconds = {name: train(name, scenario, rank) for name, scenario in SCENARIOS.items()}
    if rank == 0:
        print(json.dumps(seconds), flush=True)
    dist.barrier()
    dist.destroy_process_group()


torch.multiprocessing.start_processes(run, nprocs=RANKS, start_method="fork")
