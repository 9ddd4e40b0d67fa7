"""Prints a small trace in PyTorch's style: `pytorch_trace.py KERNEL_MICROSECONDS [RANK]`."""

import json
import sys

kernel, rank = int(sys.argv[1]), [int(it) for it in sys.argv[2:]]
events = []


def add(category, name, start, length, **args):
    pid, tid = (0, 7) if category == "kernel" else (40, 40)
    events.append(dict(ph="X", cat=category, name=name, pid=pid, tid=tid, ts=start, dur=length, args=args))


def launch(name, at, start, length):
    correlation = len(events)
    add("cuda_runtime", "cudaLaunchKernel", at, 5, correlation=correlation)
    add("kernel", name, start, length, correlation=correlation, device=0, stream=7)


add("cpu_op", "aten::empty", 1000, kernel)
for start in range(3000, 13000, 2000):
    add("cpu_op", "aten::_flash_attention_forward", start, 10, **{"Input Dims": [[1, 141, 8, 64]]})
    launch("flash_fwd_kernel", start + 1, start + 10, kernel)
    if rank:
        launch("ncclKernel_AllReduce", start + 20, start + 10 + kernel, 1500 - kernel)
print(json.dumps({"traceEvents": events} | ({"distributedInfo": {"rank": rank[0]}} if rank else {})))
