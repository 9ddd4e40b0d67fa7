"""`--check-values`: scans what each op gives, and follows NaNs and infinities to the results.

The results are an outermost module's output, a loss, a gradient, what the optimiser writes, a
number that the program reads, and whatever it computes outside its modules and never masks.
"""

from __future__ import annotations

import contextlib
import sys
import threading
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from . import collector, guard, loop, places, tally, tensors, trails
from .trails import BAD, FINITE, Trail

# What these give has not been written yet, and may hold anything.
UNWRITTEN = ("empty", "new_empty", "_empty", "resize", "_resize", "set_", "alloc")
NO_DISPATCH = torch._C._disabled_torch_dispatch_impl
# How many unmasked values of one step are remembered.
MAX_PENDING = 16


class Form(NamedTuple):
    """What an op's schema says."""

    name: str
    is_scanned: bool
    is_collective: bool
    written: list[tuple[int, str]]
    """The place and name of each argument that it writes."""
    operands: list[tuple[int, str]]
    """The same for each tensor or scalar that it reads."""


class Stain(NamedTuple):
    """A storage that has held a bad value. It may have been written over since."""

    trail: Trail
    dtype: Any


class Thread(threading.local):
    is_watched = False
    is_scaling = False


thread = Thread()
forms: dict[Any, Form] = {}
stains: weakref.WeakKeyDictionary[Any, Stain] = weakref.WeakKeyDictionary()
# The storages that other ranks write to.
exchanged: weakref.WeakSet[Any] = weakref.WeakSet()
pending: list[Trail] = []
# The first ops of trails that the collector took for masks, so that those are fetched once.
masks: set[str] = set()
scalers: weakref.WeakSet[Any] = weakref.WeakSet()
is_done = False


class Ops(TorchDispatchMode):
    supports_higher_order_operators = True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Or the base class would import the compiler."""
        return False

    def __torch_dispatch__(
        self, op: Any, types: Any, arguments: Any = (), named: Any = None
    ) -> Any:
        named = named or {}
        # A mode below ours, as of `torch.export`, would take our own ops for the model's.
        if is_done or torch._C._len_torch_dispatch_stack():
            return op(*arguments, **named)
        # A subclass such as DTensor goes first, and we see the ops that it runs.
        if types and any(kind.__torch_dispatch__ is not NO_DISPATCH for kind in types):
            return NotImplemented
        before = op_begins(op, arguments, named) if stains else None
        result = op(*arguments, **named)
        op_ends(op, arguments, named, result, before)
        return result


def form_of(op: Any) -> Form:
    if not hasattr(op, "_schema"):
        forms[op] = Form(op.name(), is_scanned=True, is_collective=False, written=[], operands=[])
        return forms[op]
    space, _, name = op._schema.name.partition("::")
    written = []
    operands = []
    for place, parameter in enumerate(op._schema.arguments):
        if parameter.alias_info is not None and parameter.alias_info.is_write:
            written.append((place, parameter.name))
        kind = str(parameter.type)
        if not parameter.is_out and ("Tensor" in kind or "number" in kind):
            operands.append((place, parameter.name))
    # Under `inference_mode`, `to` arrives whole, and is declared a view.
    is_view = (op.is_view and name != "to") or torch.Tag.inplace_view in op.tags
    # A collective returns before it has written its output.
    is_collective = "c10d" in space and name != "wait_tensor"
    is_scanned = not (is_view or is_collective or name.startswith(UNWRITTEN))
    forms[op] = Form(name, is_scanned, is_collective, written, operands)
    return forms[op]


def chosen(parameters: list[tuple[int, str]], arguments: Any, named: Any) -> list[Any]:
    return [
        arguments[place] if place < len(arguments) else named.get(name)
        for place, name in parameters
    ]


def stain_of(tensor: Any) -> Stain | None:
    return stains.get(tensor.untyped_storage()) if tensors.is_readable(tensor) else None


@guard.guarded
def op_begins(op: Any, arguments: Any, named: Any) -> dict[int, Any]:
    """Copies the stained tensors that the op is about to write over."""
    form = forms.get(op) or form_of(op)
    if not (form.written and form.is_scanned):
        return {}
    targets = loop.tensors_in(chosen(form.written, arguments, named))
    return {id(tensor): trails.copy(tensor) for tensor in targets if stain_of(tensor)}


@guard.guarded
def op_ends(op: Any, arguments: Any, named: Any, result: Any, before: Any) -> None:
    form = forms.get(op) or form_of(op)
    places.note_forward_op()
    if not form.is_scanned:
        if form.is_collective:
            shared = filter(tensors.is_readable, loop.tensors_in([arguments, result]))
            exchanged.update(tensor.untyped_storage() for tensor in shared)
        return
    if type(result) is torch.Tensor:
        outputs = [result]
    elif result is None:
        outputs = loop.tensors_in(chosen(form.written, arguments, named))
    elif isinstance(result, float):
        if result - result != 0:
            judge_tensors(arguments)
        return
    else:
        outputs = loop.tensors_in(result)
    grades = [check(output) for output in outputs]
    if any(grades):
        follow(form, arguments, named, dict(zip(outputs, grades)), before or {})
    elif stains and any(output.is_floating_point() for output in outputs):
        for tensor in loop.tensors_in(chosen(form.operands, arguments, named)):
            if stain := stain_of(tensor):
                stain.trail.is_absorbed = True


def check(output: Any) -> int:
    """Grades what an op gave, and counts it."""
    if not trails.can_scan(output):
        return FINITE
    tally.count_tensor()
    return trails.scan(output)


def follow(form: Form, arguments: Any, named: Any, outputs: dict[Any, int], before: Any) -> None:
    """Stains the bad `outputs` of an op, which have their grades."""
    written = {id(tensor) for tensor in loop.tensors_in(chosen(form.written, arguments, named))}
    operands = chosen(form.operands, arguments, named)
    for place, (output, worst) in enumerate(outputs.items()):
        if worst == FINITE:
            continue
        inputs = operands
        # Such an op is one op for each place in its lists.
        if form.name.startswith("_foreach"):
            inputs = [item[place] if isinstance(item, list) else item for item in operands]
        inputs = [leaf for item in inputs for leaf in (item if isinstance(item, list) else [item])]
        inputs = [item for item in inputs if isinstance(item, (torch.Tensor, int, float))]
        trail = trail_to(form, inputs, output, worst, written, before)
        # A further output is mostly kept for the backward pass, and may be unwritten.
        if place == 0 and not written and trail.worst == BAD and trail not in pending:
            pending[:] = [other for other in pending if not other.is_absorbed][: MAX_PENDING - 1]
            pending.append(trail)
        stains[output.untyped_storage()] = Stain(trail, output.dtype)
        if loop.thread.is_optimizing and isinstance(output, torch.nn.Parameter):
            judge(trail)


def trail_to(
    form: Form, inputs: list[Any], output: Any, worst: int, written: set[int], before: Any
) -> Trail:
    """The trail that ends in `output`. It stops growing at its first NaN or +inf."""
    earlier = None
    was_received = False
    is_foreign = False
    for item in inputs:
        if not isinstance(item, torch.Tensor):
            was_received |= item != item or item == float("inf")
        elif id(item) not in written or id(item) in before:
            grade = trails.grade(before.get(id(item), item))
            stain = stain_of(item) if grade != FINITE else None
            if stain and (earlier is None or stain.trail.worst > earlier.worst):
                earlier = stain.trail
            was_received |= grade == BAD
            is_foreign |= grade == BAD and item.untyped_storage() in exchanged

    label = places.describe(form.name)
    if earlier and earlier.worst == BAD and was_received:
        # For a value that was loaded or typed in, the first module to get it says more.
        is_idle = earlier.was_received and not (earlier.is_inside_a_module or earlier.is_foreign)
        if not (is_idle and loop.thread.modules):
            return earlier
        label += f", after {earlier.ops[0].label},"
        earlier = None

    def kept(item: Any) -> Any:
        if id(item) in written and id(item) not in before:
            return trails.Overwritten(tensors.described(item))
        return before[id(item)] if id(item) in before else trails.copy(item)

    op = trails.Op(form.name, label, [kept(item) for item in inputs], [trails.copy(output)])
    is_excused = earlier.is_excused if earlier else is_scaled([*inputs, output])
    trail = Trail([*(earlier.ops if earlier else []), op], worst, is_excused=is_excused)
    trail.was_received = was_received
    trail.is_foreign = is_foreign
    return trail


def is_scaled(operands: list[Any]) -> bool:
    """Whether the running op works on a loss that is scaled up as far as it will go."""
    if not (thread.is_scaling or loop.is_in_backward()):
        return False
    if scalers:
        return any(scaler.get_scale() > 1 for scaler in scalers)
    # DeepSpeed and Megatron have scalers of their own.
    is_frameworks = any(name in sys.modules for name in ("deepspeed", "megatron"))
    return is_frameworks and any(item.dtype is torch.float16 for item in loop.tensors_in(operands))


@contextlib.contextmanager
def unseen() -> Iterator[None]:
    """For our own ops, outside the handler of the program's."""
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction(), torch.no_grad():
        yield


def judge(trail: Trail) -> None:
    global is_done
    first = trail.ops[0].label
    if is_done or (trail.worst != BAD and first in masks):
        return
    if trail.is_foreign:
        message = (
            f"a NaN or an infinity came from another rank, in a collective of step {trail.step}"
        )
        collector.warn(collector.text(message))
    elif not trail.convicts():
        masks.add(first)
        return
    is_done = True
    tally.tell("found")
    stains.clear()
    pending.clear()


def judge_tensors(results: Any) -> None:
    for tensor in loop.tensors_in(results) if stains else ():
        stain = stain_of(tensor)
        if stain and not stain.trail.is_excused:
            with unseen():
                if trails.grade(tensor) != FINITE and not is_a_constant(stain.trail, tensor):
                    judge(stain.trail)


def is_a_constant(trail: Trail, tensor: Any) -> bool:
    """Whether it is an infinity that the program wrote itself, as for the best loss so far."""
    is_typed_in = trail.was_received and not (trail.is_inside_a_module or trail.is_from_backward)
    return is_typed_in and not tensor.requires_grad and not tensor.isnan().any().item()


def judge_what_lasts(since: set[Trail]) -> None:
    """Judges the bad values of a backward pass or an optimiser that outlive it."""
    for storage, (trail, dtype) in list(stains.items()):
        if trail not in since and not trail.is_excused:
            with unseen():
                whole = torch.empty(0, dtype=dtype, device=storage.device).set_(storage)
                if trails.grade(whole) != FINITE:
                    judge(trail)


def judge_pending(*, after_an_error: bool) -> None:
    for trail in list(pending):
        is_in_the_open = not (trail.is_inside_a_module or trail.is_from_backward)
        is_computed = not (trail.was_received or trail.is_excused or trail.is_absorbed)
        if is_computed and (is_in_the_open or after_an_error):
            judge(trail)


def live_trails() -> set[Trail]:
    return {stain.trail for stain in stains.values()}


class Results(loop.Watcher):
    def __init__(self) -> None:
        self.before_the_optimizer: set[Trail] = set()

    def step_ends(self) -> None:
        judge_pending(after_an_error=False)
        pending.clear()
        if not is_done:
            tally.tell("clean")

    def module_begins(self, module: loop.Known, arguments: Any, named: Any) -> Any:
        # Autograd's own threads take over the modes of the thread that they work for.
        if thread.is_watched or loop.thread.modules or loop.is_in_backward():
            return None
        return Ops().__enter__()

    def module_ends(self, module: loop.Known, begun: Any, result: Any) -> None:
        if begun is not None:
            begun.__exit__(None, None, None)
        if loop.thread.modules or loop.is_in_backward():
            return
        if result is loop.FAILED:
            judge_pending(after_an_error=True)
        else:
            judge_tensors(result)

    def backward_begins(self, roots: Any) -> Any:
        judge_tensors(roots)
        return live_trails()

    def backward_ends(self, begun: Any) -> None:
        judge_what_lasts(since=begun)

    def optimizer_begins(self, optimizer: Any) -> None:
        self.before_the_optimizer = live_trails()

    def optimizer_ends(self) -> None:
        judge_what_lasts(since=self.before_the_optimizer)

    def program_ends(self) -> None:
        global is_done
        judge_pending(after_an_error=hasattr(sys, "last_value"))
        if not is_done:
            tally.tell("clean")
        is_done = True


def watch() -> None:
    scale_loss = torch.amp.GradScaler.scale

    def scale(self: Any, /, *arguments: Any, **named: Any) -> Any:
        thread.is_scaling = self.is_enabled()
        if thread.is_scaling:
            scalers.add(self)
        try:
            return scale_loss(self, *arguments, **named)
        finally:
            thread.is_scaling = False

    guard.replace(torch.amp.GradScaler, "scale", scale)
    tally.watch()
    loop.watchers.append(Results())
    # For good, so that ops between modules are seen too.
    Ops().__enter__()
    thread.is_watched = True
