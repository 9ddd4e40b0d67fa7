"""Keeps our code from harming the program: by an error, or by being compiled into its graphs.

`torch.compile` looks at every Python frame that starts inside a compiled call, and follows calls
out of the frame that it compiles. Our frames are marked to be passed over, and where it follows a
call into one, `is_traced` is the constant True, and we only call the original.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any, TypeVar, cast

from . import collector

Function = TypeVar("Function", bound=Callable[..., Any])

has_failed = False
at_failure: list[Callable[[], None]] = []
# Each with whether the frames that it calls are passed over too.
hidden: dict[CodeType, bool] = {}


def never() -> bool:
    return False


is_traced: Callable[[], bool] = never


def guarded(function: Function) -> Function:
    """For a function that only reports. After an error in any of them, they all give None."""

    def call(*arguments: Any) -> Any:
        if is_traced() or has_failed:
            return None
        try:
            return function(*arguments)
        except Exception as error:
            stand_aside(error)
            return None

    hide(call.__code__, with_callees=True)
    return cast(Function, call)


def stand_aside(error: Exception) -> None:
    global has_failed
    # The program is about to meet it too, and may handle it.
    if isinstance(error, RecursionError):
        return
    has_failed = True
    message = f"an error in our Python hooks, which report no more of this process: {error!r}"
    collector.warn(collector.text(message))
    for listener in at_failure:
        listener()


def replace(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """Puts `wrapper` in the place of a function of the library, which it must call."""
    hide(wrapper.__code__, with_callees=False)
    setattr(owner, name, functools.wraps(getattr(owner, name))(wrapper))


def hide(code: CodeType, *, with_callees: bool) -> None:
    if code not in hidden:
        hidden[code] = with_callees
        if is_traced is not never:
            hide_from_compiler()


def hide_from_compiler() -> None:
    """Call it once PyTorch has been imported."""
    global is_traced
    torch = sys.modules["torch"]
    frames = torch._C._dynamo.eval_frame
    is_traced = torch.compiler.is_dynamo_compiling
    skip = frames._FrameAction.SKIP
    for code, with_callees in hidden.items():
        callees = skip if with_callees else frames._FrameAction.DEFAULT
        frames.set_code_exec_strategy(code, frames._FrameExecStrategy(skip, callees))
    frames.set_code_exec_strategy(is_traced.__code__, frames._FrameExecStrategy(skip, skip))
