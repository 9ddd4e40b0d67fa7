"""Marks its work with NVTX, and aborts in its third step. It needs `pip install nvtx`."""

import os

import nvtx

for step in range(5):
    with nvtx.annotate("step"), nvtx.annotate("load_batch"):
        if step == 2:
            os.abort()
