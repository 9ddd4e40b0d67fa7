"""`--collect torch`: a slice for each step, module call, backward pass and wait for the loader."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import torch

from . import collector, guard, loop


class Thread(threading.local):
    """The tokens of slices that end in another call than the one that began them. 0 is none."""

    step = 0
    optimizer = 0


thread = Thread()


class Slices(loop.Watcher):
    def step_begins(self, model: str) -> None:
        thread.step = collector.begin_step(loop.step_number())

    def step_ends(self) -> None:
        self.optimizer_ends()
        end_step()

    def module_begins(self, module: loop.Known, arguments: Any, named: Any) -> Any:
        return collector.begin_module(module.label, module.kind_label)

    def module_ends(self, module: loop.Known, begun: Any, result: Any) -> None:
        collector.end(begun)
        # Nothing tells when such a step's work is over, and a server may now be idle for hours.
        if not loop.has_optimizer and module.is_model and not loop.thread.modules:
            end_step()

    def backward_begins(self, roots: Any) -> Any:
        return collector.begin(b"backward")

    def backward_ends(self, begun: Any) -> None:
        collector.end(begun)

    def optimizer_begins(self, optimizer: Any) -> None:
        self.optimizer_ends()
        thread.optimizer = collector.begin(b"optimizer")
        collector.note(thread.optimizer, b"type", collector.text(type(optimizer).__name__))

    def optimizer_ends(self) -> None:
        collector.end(thread.optimizer)
        thread.optimizer = 0


def end_step() -> None:
    collector.end(thread.step)
    thread.step = 0


def watch() -> None:
    loop.watchers.append(Slices())
    loaders = torch.utils.data.dataloader
    record_calls(loaders.DataLoader, "__iter__", b"DataLoader.start")
    record_calls(loaders._BaseDataLoaderIter, "__next__", b"DataLoader.next")


def record_calls(owner: type, method: str, name: bytes) -> None:
    original: Callable[..., Any] = getattr(owner, method)

    def wrapper(self: Any) -> Any:
        token = begin(name)
        try:
            return original(self)
        finally:
            end(token)

    guard.replace(owner, method, wrapper)


@guard.guarded
def begin(name: bytes) -> int:
    loop.learn_rank()
    return int(collector.begin(name))


@guard.guarded
def end(token: int | None) -> None:
    collector.end(token or 0)
