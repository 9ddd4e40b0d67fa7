"""Hands PyTorch's tensors to the collector."""

from __future__ import annotations

import ctypes
from typing import Any

import torch

from . import collector

PLAIN = (torch.Tensor, torch.nn.Parameter)


def is_readable(tensor: Any) -> bool:
    """Whether it is an ordinary array of real numbers, on any device."""
    return (
        type(tensor) in PLAIN
        and tensor.layout is torch.strided
        and not (tensor.is_meta or tensor.is_nested or tensor.is_quantized or tensor.is_complex())
        and torch._C._has_storage(tensor)
        and not torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        # These have a shape and no memory: forward-mode autograd's zeros, and what FSDP has freed.
        and not tensor._is_zerotensor()
        and tensor.data_ptr() != 0
    )


def described(tensor: Any) -> collector.Tensor:
    """Its type and shape, without its values."""
    shape = () if tensor.is_nested else tensor.shape
    lengths = (ctypes.c_size_t * len(shape))(*shape)
    dtype = collector.text(tensor.dtype).removeprefix(b"torch.")
    return collector.Tensor(dtype, lengths, len(shape))


def fetched(tensor: Any) -> collector.Tensor:
    """With its values, which are copied to the host if they are elsewhere."""
    view = described(tensor)
    if is_readable(tensor):
        with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
            # The view keeps what it points to.
            view.owner = tensor.detach().resolve_neg().cpu().contiguous()
            view.data = view.owner.data_ptr()
            view.length = view.owner.nbytes
    return view
