"""`--collect triton`: what becomes of each config that Triton's autotuner tries.

The autotuner turns an error into a time of infinity inside `_bench`. So for the length of that
call we stand in front of its benchmarker, through which the error passes.
"""

from __future__ import annotations

import math
import os
import sys
from typing import Any

from triton.compiler.errors import CompilationError
from triton.runtime import errors
from triton.runtime.autotuner import Autotuner

from . import collector, guard

COMPILE_ERRORS = (CompilationError, getattr(errors, "PTXASError", CompilationError))


class Search:
    def __init__(self, tuner: Any, named: dict[str, Any]) -> None:
        arguments = {**tuner.nargs, **named}
        key = ", ".join(f"{name}={arguments[name]}" for name in tuner.keys if name in arguments)
        self.name = collector.text(tuner.base_fn.__name__ + (f"({key})" if key else ""))
        code = tuner.base_fn.__code__
        file = collector.text(code.co_filename.removeprefix(sys.path[0] + os.sep))
        self.handle = collector.begin_search(self.name, file, code.co_firstlineno)


# By the `id` of their autotuners.
searches: dict[int, Search] = {}


def watch() -> None:
    run_tuned = Autotuner.run
    bench_config = Autotuner._bench

    def run(self: Any, /, *arguments: Any, **named: Any) -> Any:
        winner = None
        try:
            result = run_tuned(self, *arguments, **named)
            winner = self.best_config
        finally:
            if searches:
                end_search(self, winner)
        return result

    def bench(self: Any, /, *arguments: Any, config: Any, **named: Any) -> Any:
        benchmarker = self.do_bench
        token = begin_config(self, config, named)

        def observed(*arguments: Any, **named: Any) -> Any:
            try:
                times = benchmarker(*arguments, **named)
            except Exception as error:
                config_failed(self, config, token, error)
                raise
            config_timed(self, config, times)
            return times

        guard.hide(observed.__code__, with_callees=False)
        self.do_bench = observed
        try:
            return bench_config(self, *arguments, config=config, **named)
        finally:
            self.do_bench = benchmarker
            end_config(token)

    guard.replace(Autotuner, "run", run)
    guard.replace(Autotuner, "_bench", bench)


def described(config: Any) -> bytes:
    settings = config.all_kwargs().items()
    return collector.text(", ".join(f"{name}={value}" for name, value in settings))


@guard.guarded
def begin_config(tuner: Any, config: Any, named: dict[str, Any]) -> int:
    if id(tuner) not in searches:
        searches[id(tuner)] = Search(tuner, named)
    return int(collector.begin_config(searches[id(tuner)].name, described(config)))


@guard.guarded
def config_failed(tuner: Any, config: Any, token: int, error: Exception) -> None:
    search = searches[id(tuner)].handle
    if isinstance(error, errors.OutOfResources):
        resource = collector.text(error.name)
        needs = (int(error.required), int(error.limit))
        collector.config_refused(search, token, described(config), resource, *needs)
    else:
        # An error of the compiler starts with its place and source, and ends with its cause.
        cause = getattr(error, "error_message", None) or ""
        message = collector.text(
            f"{type(error).__name__}: {cause}\n{error}".replace(": \n", ": ", 1)
        )
        is_at_compile = isinstance(error, COMPILE_ERRORS) or "PassManager" in str(error)
        collector.config_failed(search, described(config), is_at_compile, message)
        collector.note(token, b"error", message.splitlines()[0])


@guard.guarded
def config_timed(tuner: Any, config: Any, times: Any) -> None:
    """The first of the `times` is their median, in milliseconds."""
    median = float(times[0] if isinstance(times, (list, tuple)) else times)
    seconds = median / 1000 if math.isfinite(median) else math.nan
    collector.config_timed(searches[id(tuner)].handle, described(config), seconds)


@guard.guarded
def end_config(token: int | None) -> None:
    collector.end(token or 0)


@guard.guarded
def end_search(tuner: Any, winner: Any) -> None:
    if search := searches.pop(id(tuner), None):
        collector.end_search(search.handle, None if winner is None else described(winner))
