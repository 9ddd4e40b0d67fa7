"""`--collect torch`: a slice for each compile of `torch.compile`, with its reason."""

from __future__ import annotations

import os
import re
import sys
from types import CodeType
from typing import Any

import torch

from . import collector, guard, loop

OPTIMIZERS = os.path.dirname(torch.optim.__file__) + os.sep
# What the compiler calls the rest of a function after a graph break.
RESUMED = re.compile(r"torch_dynamo_resume_in_(.*)_at_(\d+)")


def watch() -> None:
    converter = sys.modules["torch._dynamo.convert_frame"]
    callbacks = sys.modules["torch._dynamo.callback"].CompilationCallbackHandler
    compile_frame = converter._compile
    run_start_callbacks = callbacks.run_start_callbacks
    run_end_callbacks = callbacks.run_end_callbacks
    tokens: list[int | None] = []

    def frame(code: CodeType, *arguments: Any, **named: Any) -> Any:
        token = begin_frame(code)
        try:
            return compile_frame(code, *arguments, **named)
        finally:
            end_frame(token, code)

    # A callback that we registered would be lost at `torch.compiler.reset`.
    def started(self: Any, *about: Any) -> None:
        tokens.append(begin_backward(about))
        run_start_callbacks(self, *about)

    def ended(self: Any, *about: Any) -> None:
        run_end_callbacks(self, *about)
        end_backward(tokens.pop() if tokens else None)

    guard.replace(converter, "_compile", frame)
    guard.replace(callbacks, "run_start_callbacks", started)
    guard.replace(callbacks, "run_end_callbacks", ended)


def begin() -> int:
    loop.learn_rank()
    loop.thread.muted += 1
    return int(collector.begin(b"torch.compile"))


def end(token: int, reason: str) -> None:
    loop.thread.muted -= 1
    collector.note(token, b"reason", collector.text(reason))
    collector.end(token)


@guard.guarded
def begin_frame(code: CodeType) -> int:
    if code.co_filename.startswith(OPTIMIZERS):
        loop.is_optimizer_compiled = True
    token = begin()
    collector.note(token, b"line", collector.text(f"{code.co_filename}:{code.co_firstlineno}"))
    return token


@guard.guarded
def end_frame(token: int | None, code: CodeType) -> None:
    if token is not None:
        end(token, reason_for(code))


@guard.guarded
def begin_backward(about: tuple[Any, ...]) -> int | None:
    """A backward graph is compiled when it is first needed."""
    is_backward = bool(about) and about[0].callback_trigger.name == "LAZY_BACKWARD"
    return begin() if is_backward else None


@guard.guarded
def end_backward(token: int | None) -> None:
    if token is not None:
        end(token, "first backward pass of a graph")


def reason_for(code: CodeType) -> str:
    """Of the compile that has just ended."""
    name = code.co_name
    # The compiler wraps PyTorch's own modules in a function of that file.
    if code.co_filename.endswith("external_utils.py") and loop.thread.modules:
        name = loop.thread.modules[-1].model or name
    if resumed := RESUMED.fullmatch(name):
        name = f"{resumed[1]} after its graph break at line {resumed[2]}"
    metrics = torch._dynamo.utils.get_compilation_metrics()
    failed_guard = metrics[-1].recompile_reason if metrics else None
    if failed_guard:
        # It starts with the number of the graph whose guard it was.
        return f"recompile of {name}: " + re.sub(r"^\d+/\d+: ", "", failed_guard.splitlines()[0])
    return f"first call of {name}"
