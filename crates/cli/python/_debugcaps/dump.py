"""`--dump`: the model's inputs and results, and each module's output and its gradient."""

from __future__ import annotations

import threading
from typing import Any

import torch

from . import collector, guard, loop, tensors


class Dump(loop.Watcher):
    def __init__(self) -> None:
        # The thread whose step is being dumped.
        self.owner: int | None = None
        self.step = 0

    def step_begins(self, model: str) -> None:
        rank = -1 if loop.rank is None else loop.rank
        is_dumped = collector.dump_step(collector.text(model), rank)
        self.owner = threading.get_ident() if is_dumped else None
        self.step = loop.steps_begun

    def step_ends(self) -> None:
        if self.owner == threading.get_ident():
            self.owner = None
            collector.end_dump()

    def module_begins(self, module: loop.Known, arguments: Any, named: Any) -> bool:
        if self.owner != threading.get_ident() or loop.is_in_backward():
            return False
        if module.is_model and not loop.thread.modules:
            for name, tensor in [*leaves("input", arguments), *leaves("", named)]:
                collector.dump_input(collector.text(name), tensors.fetched(tensor))
        return True

    def module_ends(self, module: loop.Known, begun: Any, result: Any) -> None:
        if not begun:
            return
        if module.is_model and not module.path:
            # A wrapper such as DDP only passes on what the model gave.
            if module.kind == module.model:
                for name, tensor in leaves("" if isinstance(result, dict) else "output", result):
                    collector.dump_output(collector.text(name), tensors.fetched(tensor))
                    self.await_gradient(name, tensor)
        elif outputs := loop.tensors_in(result):
            name = module.path or module.kind
            dump_layer(module.kind, name, outputs)
            self.await_gradient(name, outputs[0])

    def await_gradient(self, name: str, tensor: Any) -> None:
        step = self.step

        def arrived(gradient: Any) -> None:
            # A parameter that a module returns keeps its hooks for later steps.
            if gradient is not None and self.owner is not None and self.step == step:
                dump_layer("Gradient", name + ".grad", [gradient])

        if tensor.requires_grad:
            tensor.register_hook(torch.utils.hooks.unserializable_hook(guard.guarded(arrived)))


def dump_layer(kind: str, name: str, outputs: list[Any]) -> None:
    views = [tensors.fetched(tensor) for tensor in outputs]
    names = (collector.text(kind), collector.text(name))
    collector.dump_layer(*names, collector.array(views), len(views))


def leaves(name: str, value: Any) -> list[tuple[str, Any]]:
    """The tensors in `value`, each named by the keys and places that lead to it."""
    if isinstance(value, torch.Tensor):
        return [(name, value)]
    if isinstance(value, (list, tuple)) and len(value) == 1:
        return leaves(name, value[0])
    if isinstance(value, (list, tuple)):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return []
    prefix = name + "." if name else ""
    return [leaf for key, item in value.items() for leaf in leaves(f"{prefix}{key}", item)]


def watch() -> None:
    loop.watchers.append(Dump())
