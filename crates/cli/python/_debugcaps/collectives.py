"""`--collect torch`: a slice for each collective, until it completes.

DDP calls its all-reduce from C++, where no Python wrapper sees it. But every collective is an op of
the dispatcher, so we stand in front of those, at a key that every call passes and none uses.
"""

from __future__ import annotations

import atexit
import collections
import time
import weakref
from typing import Any

import torch

from . import collector, guard, loop

# Each op, and what `torch.distributed` calls it.
NAMES = {
    "allreduce_": "all_reduce",
    "allreduce_coalesced_": "all_reduce_coalesced",
    "allgather_": "all_gather",
    "_allgather_base_": "all_gather_into_tensor",
    "allgather_coalesced_": "all_gather_coalesced",
    "allgather_into_tensor_coalesced_": "all_gather_into_tensor_coalesced",
    "reduce_scatter_": "reduce_scatter",
    "_reduce_scatter_base_": "reduce_scatter_tensor",
    "reduce_scatter_tensor_coalesced_": "reduce_scatter_tensor_coalesced",
    "alltoall_": "all_to_all",
    "alltoall_base_": "all_to_all_single",
    "broadcast_": "broadcast",
    "reduce_": "reduce",
    "gather_": "gather",
    "scatter_": "scatter",
    "barrier": "barrier",
    "monitored_barrier_": "monitored_barrier",
    "send": "send",
    "recv_": "recv",
    "recv_any_source_": "recv",
}
ABSENT = -1

# The registrations last as long as this does.
libraries: list[Any] = []
begun_in_group: collections.Counter[str] = collections.Counter()
# Work that gives no future ends when it is waited for. Holding it keeps its `id`.
awaited: dict[int, tuple[Any, int]] = {}
# The oldest of those ends when there are more, since C++ may wait for it unseen.
MAX_AWAITED = 1024
followed: weakref.WeakSet[Any] = weakref.WeakSet()


def watch() -> None:
    if not torch.distributed.is_available():
        return
    library = torch.library.Library("c10d", "IMPL")
    libraries.append(library)
    for op, name in NAMES.items():
        if hasattr(torch.ops.c10d, op):
            kernel = recording_kernel(getattr(torch.ops.c10d, op).default, name)
            library.impl(op, kernel, "BackendSelect", with_keyset=True)
    wait = torch.distributed.Work.wait

    def wrapper(self: Any, /, *arguments: Any, **named: Any) -> Any:
        try:
            return wait(self, *arguments, **named)
        finally:
            waited(self)

    guard.replace(torch.distributed.Work, "wait", wrapper)
    atexit.register(let_callbacks_finish)


def recording_kernel(op: Any, name: str) -> Any:
    parameters = [parameter.name for parameter in op._schema.arguments]
    below = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)

    def kernel(keys: Any, *arguments: Any, **named: Any) -> Any:
        begun = begin(name, dict(zip(parameters, arguments)))
        result = None
        try:
            result = op.redispatch(keys & below, *arguments, **named)
        finally:
            launched(begun, result)
        return result

    guard.hide(kernel.__code__, with_callees=True)
    return kernel


@guard.guarded
def begin(name: str, arguments: dict[str, Any]) -> tuple[int, bool] | None:
    """Gives a token, and whether the host does the work."""
    tensors = loop.tensors_in(list(arguments.values()))
    if loop.thread.muted or any(tensor.is_meta for tensor in tensors):
        return None
    loop.learn_rank()
    group = torch.distributed.ProcessGroup.unbox(arguments["process_group"])
    number = ABSENT
    # The other ranks know nothing of a message between two, so it must not shift the numbers.
    if name not in ("send", "recv"):
        begun_in_group[group.group_name] += 1
        number = begun_in_group[group.group_name]
    is_on_host = all(tensor.is_cpu for tensor in tensors)
    token = collector.begin_collective(
        collector.text(name),
        collector.text(group.group_name),
        number,
        group.size(),
        max((tensor.numel() for tensor in tensors), default=0),
        arguments.get("dst", arguments.get("src", ABSENT)),
        is_on_host,
    )
    return token, is_on_host


@guard.guarded
def launched(begun: tuple[int, bool] | None, result: Any) -> None:
    if begun is None:
        return
    token, is_on_host = begun
    boxed = result[-1] if isinstance(result, tuple) else result
    if not is_on_host:
        # The slice owns the kernel, which shows the rest.
        collector.end(token)
    elif boxed is None:
        collector.end_collective(token)
    else:
        end_with(torch.distributed.Work.unbox(boxed), token)


def end_with(work: Any, token: int) -> None:
    try:
        future = work.get_future()
    except (RuntimeError, AttributeError):
        awaited[id(work)] = (work, token)
        if len(awaited) > MAX_AWAITED:
            collector.end_collective(awaited.pop(next(iter(awaited)))[1])
        return

    def completed(_future: Any) -> None:
        collector.end_collective(token)

    guard.hide(completed.__code__, with_callees=True)
    followed.add(completed)
    future.add_done_callback(completed)


@guard.guarded
def waited(work: Any) -> None:
    if id(work) in awaited:
        collector.end_collective(awaited.pop(id(work))[1])


def let_callbacks_finish() -> None:
    """A thread of the backend that asks for the GIL while Python shuts down aborts the process."""
    deadline = time.monotonic() + 1
    while followed and time.monotonic() < deadline:
        time.sleep(0.005)
