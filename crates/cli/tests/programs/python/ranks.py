"""DDP under torchrun. Its arguments add a fault of rank 1, or a step of FSDP."""

import os
import re
import signal
import sys
import time

import torch
import torch.distributed as dist
from torch import nn


def parse(text: str) -> None:
    print(os.getpid(), flush=True)
    signal.alarm(150)
    re.match("(a+)+$", text)  # the hung line


dist.init_process_group("gloo")
rank = dist.get_rank()
torch.manual_seed(0)
model = nn.parallel.DistributedDataParallel(nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 1)))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for step in range(4):
    loss = model(torch.full((2, 8), rank + 1.0)).mean()
    if "hang" in sys.argv and (rank, step) == (1, 2):
        parse("a" * 64 + "b")
    if "nan" in sys.argv and (rank, step) == (1, 2):
        loss = (loss * 0).sqrt()  # the bad line
    if "slow" in sys.argv and rank == 1:
        time.sleep(0.5)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
if rank < 2:
    (dist.send if rank == 0 else dist.recv)(torch.ones(3), 1 - rank)
if "fsdp" in sys.argv:
    from torch.distributed.fsdp import fully_shard

    fully_shard(nn.Linear(8, 8))(torch.ones(8)).sum().backward()
dist.barrier()
dist.destroy_process_group()
