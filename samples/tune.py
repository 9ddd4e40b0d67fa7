"""Triton's own autotuner and compiler, over a stand-in for an MI300X's driver. No kernel runs."""

from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


class Driver:
    def __init__(self) -> None:
        self.utils = self
        self.times = iter([0.5, 0.25])

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("hip", "gfx942", 64)

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, _device: int) -> int:
        return 0

    def get_device_properties(self, _device: int) -> dict[str, int]:
        return {"max_shared_mem": 65536}

    def load_binary(self, *_: Any) -> tuple[int, ...]:
        return (1, 1, 0, 0, 1024)

    def unload_module(self, _module: int) -> None:
        pass

    def launcher_cls(self, *_: Any) -> Any:
        return lambda *_: None

    def get_benchmarker(self) -> Any:
        def measure(launch: Any, quantiles: Any) -> list[float]:
            launch()
            return [next(self.times)] * len(quantiles)

        return measure


class Buffer:
    dtype = tl.float16

    def data_ptr(self) -> int:
        return 0


def config(tile: int, depth: int, stages: int, warps: int = 4) -> triton.Config:
    return triton.Config({"TILE": tile, "DEPTH": depth}, num_stages=stages, num_warps=warps)


@triton.autotune(
    [
        config(16, 16, 1),
        config(32, 16, 1),
        config(64, 128, 4),
        config(64, 256, 3),
        config(16, 8, 1),
    ],
    key=["size"],
)
@triton.jit
def matmul(a, b, c, size, TILE: tl.constexpr, DEPTH: tl.constexpr):  # type: ignore[no-untyped-def]
    tl.static_assert(DEPTH >= 16, "a dot needs a depth of 16")
    rows = tl.arange(0, TILE)
    inner = tl.arange(0, DEPTH)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, size, DEPTH):
        left = tl.load(a + rows[:, None] * size + start + inner[None, :])
        right = tl.load(b + (start + inner[:, None]) * size + rows[None, :])
        total += tl.dot(left, right)
    tl.store(c + rows[:, None] * size + rows[None, :], total.to(tl.float16))


triton.runtime.driver.set_active(Driver())
for _ in range(2):
    matmul[(1,)](Buffer(), Buffer(), Buffer(), 1024)
print(matmul.best_config)
