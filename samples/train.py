"""A small PyTorch loop that knows nothing of debugcaps. An option plants a fault."""

import sys
import time

import torch
from torch import nn


class Samples(torch.utils.data.Dataset):
    def __len__(self) -> int:
        return 48

    def __getitem__(self, index: int) -> torch.Tensor:
        if "--slow-loader" in sys.argv:
            time.sleep(0.08)
        return torch.linspace(-1, 2, 8) + index


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 8))

    def forward(self, x: torch.Tensor, step: int) -> torch.Tensor:
        if "--nan" in sys.argv and step == 2:
            x = (20 - x).sqrt()
        return self.mlp(x)


torch.manual_seed(0)
model = Model()
if "--wrong-weight" in sys.argv:
    model.mlp[2].weight.data[0] += 1
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
for step, batch in enumerate(torch.utils.data.DataLoader(Samples(), batch_size=8)):
    loss = model(batch, step).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
