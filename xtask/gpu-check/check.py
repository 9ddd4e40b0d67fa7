"""Checks `debugcaps run --collect cuda` on a real GPU. It needs Python 3.9 and NVIDIA's driver."""

import ctypes
import importlib.util
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TOOL = str(HERE / "debugcaps")
PROGRAM = [sys.executable, str(HERE / "program.py")]
MOST_COST_NS = 3000
failures: list[str] = []


def check(what: str, holds: bool, seen: object) -> None:
    print(f"{'ok    ' if holds else 'FAILED'} {what}: {seen}")
    if not holds:
        failures.append(what)


def under_run(trace: str, mode: str) -> list[str]:
    return [TOOL, "run", "--collect", "cuda", "--cupti", str(HERE / "libcupti.so.12"), "-o", trace, "--", *PROGRAM, mode]


def outcome(command: list[str]) -> tuple[Any, str]:
    """What it printed as JSON, and its messages."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return json.loads(done.stdout), done.stderr


def report(trace: str, *options: str) -> Any:
    return outcome([TOOL, "report", trace, "--json", "--top", "0", *options])[0]


def counts_times_streams_and_graphs(trace: str) -> None:
    measured, said = outcome(under_run(trace, "work"))
    check("a healthy run gets no warning", len(said.splitlines()) == 1, said.strip())
    whole = report(trace, "--slowest", "spin(unsigned long)")
    kernels = whole["slowest"]
    launches = [" ".join(it["stack"]) for it in kernels]
    counts = [sum(name in it for it in launches) for name in ["cuLaunchKernel", "cuGraphLaunch"]]
    check("15 kernels have their launches, and 6 their graph's", counts == [15, 6] and len(kernels) == 21, counts)
    ratio = sum(it["duration_ns"] for it in kernels[:10]) / measured["elapsed_ns"]
    check("their time agrees with CUDA's events", 0.97 < ratio <= 1.01, f"{ratio:.4f} of it")
    streams = [{it["args"]["stream"] for it in part} for part in (kernels[:10], kernels)]
    check("each stream has its own", len(streams[0]) == 1 and len(streams[1]) >= 2, streams)
    sizes = {(it["args"]["grid"], it["args"]["block"]) for it in kernels}
    check("grid and block", sizes == {("[2, 1, 1]", "[32, 1, 1]")}, sizes)
    transfers = [it["args"].get("bytes") for it in report(trace, "--slowest", "Mem")["slowest"] if it["track"] == "device"]
    check("a fill and a copy", transfers == [4096, 4096], transfers)
    waits = report(trace, "--slowest", "cuCtxSynchronize")["slowest"][0]
    lag = waits["start_ns"] + waits["duration_ns"] - max(it["start_ns"] + it["duration_ns"] for it in kernels[:10])
    check("the host's wait ends just after the last kernel", -20_000 < lag < 500_000, f"{lag} ns")
    alarms = [it["headline"] for it in whole["findings"] if it["severity"] != "info"]
    check("the report raises no alarm", not alarms, alarms)


def a_kill(trace: str) -> None:
    with subprocess.Popen(under_run(trace, "hang"), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as tool:
        assert tool.stdout
        tool.stdout.readline()
        time.sleep(1)
        tool.terminate()
    whole = report(trace)
    headlines = [it["headline"] for it in whole["findings"]]
    finished = [it["count"] for it in whole["names"] if it["track"] == "device"]
    verdict = "6 commands were enqueued and had not finished; the first is hang, and the last is spin"
    check("a hang under load names the running kernel", verdict in headlines, headlines)
    check("and keeps all before it", finished == [10_000], finished)


def a_slow_kernel_and_a_sudden_exit(trace: str) -> None:
    outcome(under_run(trace, "slow"))
    kernels = sorted(report(trace, "--slowest", "spin(unsigned long)")["slowest"], key=lambda kernel: kernel["start_ns"])
    check("each kernel is there once", len(kernels) == 21, len(kernels))
    # The first twenty are read from a buffer that CUPTI still has, and the last is not.
    span = kernels[-1]["start_ns"] - kernels[0]["start_ns"]
    check("those before the slow one are on its clock", 20e6 < span < 25e6, f"{span} ns")


def cost(trace: str) -> None:
    pairs = [[outcome(it)[0]["launch_ns"] for it in ([*PROGRAM, "cost"], under_run(trace, "cost"))] for _ in range(5)]
    added = sorted(ours - plain for plain, ours in pairs)[2]
    check(f"a launch costs under {MOST_COST_NS} ns more", added < MOST_COST_NS, f"{added:.0f} ns")


def beside_torch(trace: str) -> None:
    if not importlib.util.find_spec("torch"):
        print("not run: torch.profiler alongside, since PyTorch is not installed")
        return
    measured, said = outcome(under_run(trace, "torch"))
    check("PyTorch gives its result beside its own profiler", measured["total"] == 30 * 256, measured)
    products = sum(it["count"] for it in report(trace)["names"] if it["track"] == "device" and "gemm" in it["name"])
    alone = outcome([*PROGRAM, "torch"])[0]["profiled"]
    check("its profiler has the kernels that it has alone", measured["profiled"] == alone, f"{measured['profiled']} of {alone}")
    is_said = "own profiler" in said
    check("what its profiler takes from us is said", products >= 30 or is_said, f"{products} products; {said.strip()}")


def has_a_gpu() -> bool:
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


if __name__ == "__main__":
    if not has_a_gpu():
        sys.exit("error: this machine has no NVIDIA GPU or no driver, so nothing was checked")
    with tempfile.TemporaryDirectory() as folder:
        for part in [counts_times_streams_and_graphs, a_kill, a_slow_kernel_and_a_sudden_exit, cost, beside_torch]:
            part(f"{folder}/{part.__name__}.json")
    sys.exit(f"error: {len(failures)} checks failed" if failures else 0)
