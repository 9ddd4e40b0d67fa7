"""Compiles a matmul for an AMD GPU, once for each block size that is given. It needs no GPU."""

import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def matmul(a: tl.tensor, b: tl.tensor, c: tl.tensor, K: tl.int32, BLOCK: tl.constexpr) -> None:
    rows, inner = tl.arange(0, BLOCK), tl.arange(0, 32)
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, K, 32):
        left = tl.load(a + rows[:, None] * K + (k + inner)[None, :])
        right = tl.load(b + (k + inner)[:, None] * BLOCK + rows[None, :])
        total += tl.dot(left, right)
    tl.store(c + rows[:, None] * BLOCK + rows[None, :], total)


signature = {"a": "*fp16", "b": "*fp16", "c": "*fp32", "K": "i32", "BLOCK": "constexpr"}
for block in sys.argv[1:] or ["64"]:
    source = ASTSource(matmul, signature, {"BLOCK": int(block)})
    triton.compile(source, target=GPUTarget("hip", "gfx942", 64))
