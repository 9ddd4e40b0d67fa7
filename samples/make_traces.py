"""Writes the manual's made-up traces, in the style of PyTorch's profiler. No GPU ran them."""

import gzip
import json
import random
from pathlib import Path

HOST = {"pid": 4100, "tid": 4100}
DEVICE = {"pid": 0, "tid": 7}
STEPS = 12
# An op, its kernel, the shapes of its inputs, and the kernel's microseconds.
OPS = [
    ("aten::conv2d", "implicit_gemm_3x3", [[64, 64, 56, 56], [64, 64, 3, 3]], 21_000),
    ("aten::conv2d", "implicit_gemm_1x1", [[64, 256, 56, 56], [64, 256, 1, 1]], 14_000),
    ("aten::relu", "elementwise_clamp", [[64, 64, 56, 56]], 6_000),
    ("aten::addmm", "sgemm_128x64", [[1000], [64, 2048], [2048, 1000]], 17_000),
]


class Rank:
    """A host and its device. Each has a clock, in microseconds."""

    def __init__(self, seed: int) -> None:
        self.events: list[dict[str, object]] = []
        self.host_time = 1_000
        self.device_time = 0
        self.noise = random.Random(seed)

    def about(self, length: float) -> int:
        return round(length * (0.98 + 0.04 * self.noise.random()))

    def close(self, category: str, name: str, start: int, args: dict[str, object]) -> None:
        """Adds a slice of the host that lasts from `start` until now."""
        times = {"ts": start, "dur": self.host_time - start}
        self.events.append({"ph": "X", "cat": category, "name": name, "args": args} | HOST | times)

    def work(self, name: str, length: float) -> None:
        start = self.host_time
        self.host_time += self.about(length)
        self.close("user_annotation", name, start, {})

    def launch(self, op: str, kernel: str, shapes: list[list[int]], length: int) -> None:
        start = self.host_time
        link: dict[str, object] = {"correlation": len(self.events)}
        self.host_time += 30
        self.close("cuda_runtime", "cudaLaunchKernel", start + 20, link)
        times = {"ts": max(self.host_time, self.device_time + 2), "dur": length}
        args = link | {"device": 0, "stream": 7}
        self.events.append(
            {"ph": "X", "cat": "kernel", "name": kernel, "args": args} | DEVICE | times
        )
        self.device_time = times["ts"] + length
        self.host_time += 10
        self.close("cpu_op", op, start, {"Input Dims": shapes})

    def compute(self, slowness: float = 1) -> None:
        for op, kernel, shapes, length in OPS:
            self.launch(op, kernel, shapes, self.about(length * slowness))

    def read_loss(self) -> None:
        start = self.host_time
        self.host_time = max(self.host_time, self.device_time) + 10
        self.close("cuda_runtime", "cudaStreamSynchronize", start + 5, {})
        self.host_time += 5
        self.close("cpu_op", "aten::item", start, {})

    def save(self, name: str, members: dict[str, object]) -> None:
        trace = {"baseTimeNanoseconds": 1_790_000_000 * 10**9, "traceEvents": self.events}
        path = Path(__file__).parent / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(json.dumps(members | trace).encode(), mtime=0))


def training(name: str, loading: int, seed: int) -> None:
    """One process, which waits `loading` for each batch and saves a checkpoint in step 8."""
    rank = Rank(seed)
    for step in range(STEPS):
        start = rank.host_time
        rank.work("load_batch", loading)
        rank.compute()
        rank.read_loss()
        if step == 8:
            rank.work("save_checkpoint", 140_000)
        rank.close("user_annotation", f"ProfilerStep#{step}", start, {})
    rank.save(name, {})


def job() -> None:
    """Four ranks, of which rank 2 has a slow device."""
    ranks = [Rank(seed) for seed in range(4)]
    for step in range(STEPS):
        starts = [rank.host_time for rank in ranks]
        for number, rank in enumerate(ranks):
            rank.compute(slowness=1.4 if number == 2 else 1)
        end = max(rank.device_time for rank in ranks) + 2_000
        for rank, start in zip(ranks, starts):
            rank.launch("c10d::allreduce_", "ncclDevKernel_AllReduce", [], end - rank.device_time)
            rank.read_loss()
            rank.close("user_annotation", f"ProfilerStep#{step}", start, {})
    for number, rank in enumerate(ranks):
        rank.save(
            f"job/rank{number}.json.gz", {"distributedInfo": {"rank": number, "world_size": 4}}
        )


training("training.json.gz", loading=40_000, seed=0)
training("training-fixed.json.gz", loading=1_000, seed=1)
job()
