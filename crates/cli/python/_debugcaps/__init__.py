"""Tells the collector of `debugcaps run` what PyTorch and Triton do.

It only reports: the collector records, blames and writes files. Each module here imports nothing
that its library has not, and reaches the program only through `guard`.
"""

import os

# The tool's side of these is in crates/interfaces.
COLLECTED = os.environ.get("DCAPS_COLLECT", "").split(",")
CHECKS_VALUES = "DCAPS_CHECK_VALUES" in os.environ
DUMPS = "DCAPS_DUMP" in os.environ

COMPILER = "torch._dynamo"

seen: "set[str]" = set()


def imported(library: str) -> None:
    """The program has just imported `library`."""
    if library in seen:
        return
    seen.add(library)
    if library == "torch":
        watch_torch()
    # A plugin of PyTorch may import the compiler before PyTorch is whole.
    if library != "triton" and {"torch", COMPILER} <= seen and "torch" in COLLECTED:
        from . import compiles

        compiles.watch()
    if library == "triton" and "triton" in COLLECTED:
        from . import autotuner

        autotuner.watch()


def watch_torch() -> None:
    from . import guard, loop

    guard.hide_from_compiler()
    if "torch" in COLLECTED or CHECKS_VALUES or DUMPS:
        loop.watch()
    if "torch" in COLLECTED:
        from . import collectives, slices

        slices.watch()
        collectives.watch()
    if DUMPS:
        from . import dump

        dump.watch()
    if CHECKS_VALUES:
        from . import values

        values.watch()
