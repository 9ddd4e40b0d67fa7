"""Follows a program's loop of steps, module calls and backward passes, for the `watchers`.

A model is an outermost module that has parameters. Once there is an optimiser, a step begins when
a model is called with gradients on, and ends with the optimiser's step. Until then, a step begins
whenever a model is called that has already run in this one.
"""

from __future__ import annotations

import atexit
import threading
import weakref
from typing import Any, NamedTuple

import torch
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from . import collector, guard

# What DDP, FSDP, checkpointing and torch.compile put into the names of the modules that they wrap.
WRAPPERS = {"_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"}


class Known(NamedTuple):
    """A module that has been seen."""

    path: str
    """Its name in its model. It is empty for the model itself."""
    kind: str
    model: str
    """The class of the outermost module around it."""
    is_model: bool
    label: bytes
    """The name of its slices."""
    kind_label: bytes


class Watcher:
    """Hears of the loop on the thread that runs it. What a `begins` gives, its `ends` gets."""

    def step_begins(self, model: str) -> None: ...
    def step_ends(self) -> None: ...
    def module_begins(self, module: Known, arguments: Any, named: Any) -> Any: ...
    def module_ends(self, module: Known, begun: Any, result: Any) -> None: ...
    def backward_begins(self, roots: Any) -> Any: ...
    def backward_ends(self, begun: Any) -> None: ...
    def optimizer_begins(self, optimizer: Any) -> None: ...
    def optimizer_ends(self) -> None: ...
    def program_ends(self) -> None: ...


class Thread(threading.local):
    def __init__(self) -> None:
        self.modules: list[Known] = []
        self.is_in_step = False
        self.models_in_step: set[int] = set()
        self.has_run_backward = False
        self.is_optimizing = False
        # Above 0 while modules run that are not the program's own work, as in a compile.
        self.muted = 0


FAILED = object()
"""The result of a module that raised an exception."""

watchers: list[Watcher] = []
thread = Thread()
known: dict[int, Known] = {}
steps_begun = 0
has_optimizer = False
# Its hooks are then part of a graph and tell us nothing, so a step has one backward pass.
is_optimizer_compiled = False
rank: int | None = None


def watch() -> None:
    call_module = torch.nn.Module.__call__
    run_backward = torch.autograd._engine_run_backward
    make_optimizer = torch.optim.Optimizer.__init__
    update_scale = torch.amp.GradScaler.update

    # Global module hooks would split the graphs of torch.compile.
    def module(self: Any, /, *arguments: Any, **named: Any) -> Any:
        if guard.is_traced():
            return call_module(self, *arguments, **named)
        begun = module_begins(self, arguments, named)
        result = FAILED
        try:
            result = call_module(self, *arguments, **named)
        finally:
            module_ends(begun, result)
        return result

    def backward(roots: Any, /, *arguments: Any, **named: Any) -> Any:
        begun = backward_begins(roots)
        try:
            return run_backward(roots, *arguments, **named)
        finally:
            backward_ends(begun)

    def optimizer(self: Any, /, *arguments: Any, **named: Any) -> None:
        make_optimizer(self, *arguments, **named)
        optimizer_made()

    def scale(self: Any, /, *arguments: Any, **named: Any) -> None:
        update_scale(self, *arguments, **named)
        scale_updated()

    guard.replace(torch.amp.GradScaler, "update", scale)
    guard.replace(torch.nn.Module, "__call__", module)
    guard.replace(torch.autograd, "_engine_run_backward", backward)
    guard.replace(torch.optim.Optimizer, "__init__", optimizer)
    register_optimizer_step_pre_hook(optimizer_begins)
    register_optimizer_step_post_hook(optimizer_ends)
    atexit.register(program_ends)


def step_number() -> int:
    """Of the step that this moment belongs to, from 0. After an optimiser's, that is the next."""
    is_over = has_optimizer and not thread.is_in_step
    return steps_begun if is_over else max(steps_begun - 1, 0)


def is_in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() != -1)


def learn_rank() -> None:
    """A process that `torch.multiprocessing.spawn` starts has its rank in no variable."""
    global rank
    if rank is None and torch.distributed.is_available() and torch.distributed.is_initialized():
        rank = torch.distributed.get_rank()
        collector.set_rank(rank, torch.distributed.get_world_size())


def begin_step(model: str) -> None:
    global steps_begun
    end_step()
    learn_rank()
    steps_begun += 1
    thread.is_in_step = True
    for watcher in watchers:
        watcher.step_begins(model)


def end_step() -> None:
    if thread.is_in_step:
        for watcher in watchers:
            watcher.step_ends()
        thread.is_in_step = False
        thread.has_run_backward = False
        thread.models_in_step.clear()


def is_step_over() -> bool:
    """For a program with an optimiser. A step that began before that was made is not one of its."""
    is_spent = is_optimizer_compiled and thread.has_run_backward
    return not thread.is_in_step or is_spent or bool(thread.models_in_step)


def describe(module: Any, path: str, model: str, *, is_model: bool) -> Known:
    kind = type(module).__name__
    label = path or kind
    # By itself, the one says nothing, and the other would be taken for a step.
    if path[:1].isdigit() or path == "step":
        label = f"{model}.{path}"
    return Known(path, kind, model, is_model, collector.text(label), collector.text(kind))


def unwrapped(module: Any) -> Any:
    parallel = (torch.nn.parallel.DistributedDataParallel, torch.nn.DataParallel)
    for name, child in module._modules.items():
        if name in WRAPPERS or (name == "module" and isinstance(module, parallel)):
            return unwrapped(child)
    return module


def learn_names(outermost: Any) -> None:
    model = unwrapped(outermost)
    names = {id(module): name for name, module in model.named_modules()}
    for module in outermost.modules():
        parts = names.get(id(module), "").split(".")
        path = ".".join(part for part in parts if part not in WRAPPERS)
        if id(module) not in known:
            weakref.finalize(module, known.pop, id(module), None)
        is_model = next(module.parameters(), None) is not None
        known[id(module)] = describe(module, path, type(model).__name__, is_model=is_model)


def outermost_begins(module: Any) -> None:
    if id(module) not in known:
        learn_names(module)
    described = known[id(module)]
    if not described.is_model:
        return
    if has_optimizer:
        is_new = torch.is_grad_enabled() and is_step_over()
    else:
        is_new = not thread.is_in_step or id(module) in thread.models_in_step
    if is_new:
        begin_step(described.model)
    if not has_optimizer:
        thread.models_in_step.add(id(module))


@guard.guarded
def module_begins(module: Any, arguments: Any, named: Any) -> list[Any] | None:
    if thread.muted:
        return None
    modules = thread.modules
    if not modules:
        # A loader's worker would pass for a rank, and its transforms for a model.
        if torch.utils.data.get_worker_info() is not None:
            return None
        # The call is being made into a graph, which must hold nothing of ours.
        if torch._C._get_tracing_state() or torch.compiler.is_compiling():
            return None
        # Checkpointing calls modules again in the backward pass.
        if not is_in_backward():
            outermost_begins(module)
    described = known.get(id(module)) or describe(module, "", "", is_model=False)
    begun = [watcher.module_begins(described, arguments, named) for watcher in watchers]
    modules.append(described)
    return begun


@guard.guarded
def module_ends(begun: list[Any] | None, result: Any) -> None:
    if begun is not None:
        described = thread.modules.pop()
        for watcher, its_own in zip(watchers, begun):
            watcher.module_ends(described, its_own, result)


@guard.guarded
def backward_begins(roots: Any) -> list[Any] | None:
    if thread.muted or is_in_backward():
        return None
    # No model was seen: it is no module, or is called inside a compiled function.
    if has_optimizer and is_step_over():
        begin_step("the model")
    thread.has_run_backward = True
    return [watcher.backward_begins(roots) for watcher in watchers]


@guard.guarded
def backward_ends(begun: list[Any] | None) -> None:
    for watcher, its_own in zip(watchers, begun or ()):
        watcher.backward_ends(its_own)


@guard.guarded
def optimizer_made() -> None:
    global has_optimizer
    has_optimizer = True


@guard.guarded
def optimizer_begins(optimizer: Any, _arguments: Any, _named: Any) -> None:
    if not is_in_backward():
        thread.is_optimizing = True
        for watcher in watchers:
            watcher.optimizer_begins(optimizer)


@guard.guarded
def optimizer_ends(_optimizer: Any, _arguments: Any, _named: Any) -> None:
    if not is_in_backward():
        thread.is_optimizing = False
        for watcher in watchers:
            watcher.optimizer_ends()
        end_step()


@guard.guarded
def program_ends() -> None:
    end_step()
    for watcher in watchers:
        watcher.program_ends()


@guard.guarded
def scale_updated() -> None:
    """After an overflow a `GradScaler` leaves the optimiser out, and the step is over anyway."""
    end_step()


def tensors_in(value: Any) -> list[Any]:
    """The tensors in a call's arguments or result, in order."""
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return []
