"""The collector's functions. Its folder `python` has their other side."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from typing import Any

# `PyDLL` keeps the GIL, so that no call of ours lets another thread in.
library = ctypes.PyDLL(os.environ["DCAPS_GUEST"])

Text = ctypes.c_char_p
Number = ctypes.c_int64
Pointer = ctypes.c_void_p


class Tensor(ctypes.Structure):
    """A tensor's elements in host memory, in row-major order. With no `data`, they are unknown."""

    _fields_ = (
        ("dtype", Text),
        ("shape", ctypes.POINTER(ctypes.c_size_t)),
        ("axes", ctypes.c_size_t),
        ("data", Pointer),
        ("length", ctypes.c_size_t),
    )


def function(name: str, result: Any, *arguments: Any) -> Any:
    found = getattr(library, "debugcaps_python_" + name)
    found.restype = result
    found.argtypes = arguments
    return found


def text(value: object) -> bytes:
    return str(value).encode(errors="replace")


def array(tensors: Sequence[Tensor]) -> ctypes.Array[Tensor]:
    return (Tensor * len(tensors))(*tensors)


Tensors = ctypes.POINTER(Tensor)

warn = function("warn", None, Text)
set_rank = function("set_rank", None, Number, Number)
library_path_length = function("library_path_length", Number, Text)

# Each of these begins a slice, and gives the token that `end` takes on the same thread.
begin = function("begin", Number, Text)
begin_step = function("begin_step", Number, Number)
begin_module = function("begin_module", Number, Text, Text)
note = function("note", None, Number, Text, Text)
end = function("end", None, Number)

begin_collective = function(
    "begin_collective", Number, Text, Text, Number, Number, Number, Number, ctypes.c_bool
)
end_collective = function("end_collective", None, Number)

dump_step = function("dump_step", ctypes.c_bool, Text, Number)
dump_input = function("dump_input", None, Text, Tensors)
dump_output = function("dump_output", None, Text, Tensors)
dump_layer = function("dump_layer", None, Text, Text, Tensors, Number)
end_dump = function("end_dump", None)

begin_blame = function("begin_blame", Pointer)
blame_op = function("blame_op", None, Pointer, Text, Text, Tensors, Number, Tensors, Number)
end_blame = function("end_blame", ctypes.c_bool, Pointer, Number)
values_checked = function("values_checked", None, Number, Number, Text)

begin_search = function("begin_search", Pointer, Text, Text, Number)
begin_config = function("begin_config", Number, Text, Text)
config_refused = function("config_refused", None, Pointer, Number, Text, Text, Number, Number)
config_failed = function("config_failed", None, Pointer, Text, ctypes.c_bool, Text)
config_timed = function("config_timed", None, Pointer, Text, ctypes.c_double)
end_search = function("end_search", None, Pointer, Text)
