"""A PyTorch job in which rank 1 hangs in a regular expression. Start it with torchrun."""

import re

import torch
import torch.distributed as dist
from torch import nn


def parse(text: str) -> None:
    re.match("(a+)+$", text)


dist.init_process_group("gloo")
model = nn.parallel.DistributedDataParallel(nn.Linear(8, 1))
for step in range(4):
    loss = model(torch.ones(2, 8)).mean()
    if dist.get_rank() == 1 and step == 2:
        parse("a" * 64 + "b")
    loss.backward()
