"""A CUDA program for check.py, which needs only the driver. It prints what it measured as JSON."""

import ctypes
import json
import os
import sys
import time
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p

# A kernel that runs for as many nanoseconds as it is told.
PTX = b"""
.version 7.0
.target sm_60
.address_size 64
.visible .entry _Z4spinm(.param .u64 nanos) {
    .reg .u64 %until, %now;
    .reg .pred %early;
    ld.param.u64 %until, [nanos];
    mov.u64 %now, %globaltimer;
    add.u64 %until, %until, %now;
again:
    mov.u64 %now, %globaltimer;
    setp.lt.u64 %early, %now, %until;
    @%early bra again;
    ret;
}
"""
MILLISECOND = 1_000_000
NON_BLOCKING = 1
driver = ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: object) -> None:
    status = getattr(driver, name)(*arguments)
    if status:
        sys.exit(f"{name} failed with {status}")


def made(name: str, *arguments: object) -> c_void_p:
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle


def start() -> c_void_p:
    call("cuInit", 0)
    device = c_int()
    call("cuDeviceGet", byref(device), 0)
    call("cuCtxSetCurrent", made("cuDevicePrimaryCtxRetain", device))
    return made("cuModuleGetFunction", made("cuModuleLoadData", PTX), b"_Z4spinm")


def launch(kernel: c_void_p, stream: c_void_p, nanos: int, count: int = 1) -> None:
    value = c_uint64(nanos)
    arguments = (c_void_p * 1)(ctypes.addressof(value))
    for _ in range(count):
        call("cuLaunchKernel", kernel, 2, 1, 1, 32, 1, 1, 0, stream, arguments, None)


def work() -> dict[str, float]:
    """Ten timed kernels on one stream, five and two transfers on another, and a graph of three run twice."""
    kernel = start()
    first, second = (made("cuStreamCreate", NON_BLOCKING) for _ in range(2))
    events = [made("cuEventCreate", 0) for _ in range(2)]
    memory, host = made("cuMemAlloc_v2", c_size_t(4096)), ctypes.create_string_buffer(4096)
    call("cuMemsetD8Async", memory, 1, c_size_t(4096), second)
    call("cuMemcpyDtoHAsync_v2", host, memory, c_size_t(4096), second)
    launch(kernel, second, MILLISECOND // 10, 5)
    call("cuCtxSynchronize")
    call("cuEventRecord", events[0], first)
    launch(kernel, first, 5 * MILLISECOND, 10)
    call("cuEventRecord", events[1], first)
    call("cuCtxSynchronize")
    elapsed, graph = c_float(), c_void_p()
    call("cuEventElapsedTime", byref(elapsed), *events)
    call("cuStreamBeginCapture_v2", first, 0)
    launch(kernel, first, MILLISECOND // 10, 3)
    call("cuStreamEndCapture", first, byref(graph))
    executable = made("cuGraphInstantiateWithFlags", graph, c_uint64(0))
    for _ in range(2):
        call("cuGraphLaunch", executable, first)
    call("cuCtxSynchronize")
    return {"elapsed_ns": elapsed.value * MILLISECOND}


def hang() -> dict[str, float]:
    """The device is never idle before it hangs, so CUPTI never has a buffer of only finished kernels."""
    kernel, stream = start(), made("cuStreamCreate", NON_BLOCKING)
    stuck = made("cuModuleGetFunction", made("cuModuleLoadData", PTX.replace(b"spin", b"hang")), b"_Z4hangm")
    launch(kernel, stream, MILLISECOND // 10, 10_000)
    launch(stuck, stream, 20_000 * MILLISECOND)
    launch(kernel, stream, MILLISECOND // 10, 5)
    print("hanging", flush=True)
    call("cuCtxSynchronize")
    return {}


def slow() -> dict[str, float]:
    """A kernel that only seems to hang, in a process that leaves as a forked worker does."""
    kernel, stream = start(), made("cuStreamCreate", NON_BLOCKING)
    launch(kernel, stream, MILLISECOND, 20)
    launch(kernel, stream, 2_000 * MILLISECOND)
    call("cuCtxSynchronize")
    print("{}", flush=True)
    os._exit(0)


def cost() -> dict[str, float]:
    """In batches that are too short to fill the device's queue."""
    kernel, stream, times = start(), made("cuStreamCreate", NON_BLOCKING), []
    for _ in range(201):
        before = time.perf_counter_ns()
        launch(kernel, stream, 0, 200)
        times.append((time.perf_counter_ns() - before) / 200)
        call("cuCtxSynchronize")
    return {"launch_ns": sorted(times)[100]}


def with_torch() -> dict[str, float]:
    """Ten products before PyTorch's profiler, ten under it and ten after."""
    import torch

    x = torch.ones(256, 256, device="cuda")

    def products() -> float:
        return sum((x @ x)[0, 0].item() for _ in range(10))

    total = products()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        total += products()
    profiled = sum("gemm" in event.name for event in profile.events())
    return {"total": total + products(), "profiled": profiled}


if __name__ == "__main__":
    print(json.dumps({"work": work, "hang": hang, "slow": slow, "cost": cost, "torch": with_torch}[sys.argv[1]]()))
