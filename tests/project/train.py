"""A training loop for the manual's commands: `train.py [STUCK_RANK]`, alone or as the rank in $RANK."""

import os
import sys
import time

import nvtx

RANK = int(os.environ.get("RANK", "0"))

for step in range(20):
    with nvtx.annotate("step"):
        if step == 0:
            with nvtx.annotate("compile"):
                time.sleep(0.4)
        with nvtx.annotate("load_batch"):
            is_stuck = step == 19 and sys.argv[1:] == [str(RANK)]
            time.sleep(60 if is_stuck else 0.25 if step == 12 else 0.002)
        with nvtx.annotate("forward"):
            time.sleep(0.02)
        with nvtx.annotate("all_reduce"):
            time.sleep(60 if step == 19 and sys.argv[1:] else 0.001)
