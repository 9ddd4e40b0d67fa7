"""A small training loop that knows nothing of debugcaps. Its argument chooses a fault."""

import hashlib
import sys
import time

import torch
from torch import nn

FAULT = sys.argv[1] if len(sys.argv) > 1 else ""


class Samples(torch.utils.data.Dataset):
    def __len__(self) -> int:
        return 48

    def __getitem__(self, index: int) -> torch.Tensor:
        if FAULT == "slow-loader":
            time.sleep(0.08)  # the slow line
        return torch.randn(6, 8, generator=torch.Generator().manual_seed(index))


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query = nn.Linear(8, 8)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        mask = torch.full((6, 6), float("-inf")).triu(1)
        return (self.query(x) @ x.transpose(1, 2) + mask).softmax(-1) @ x


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention = Attention()
        self.mlp = nn.Sequential(nn.Linear(8, 16), nn.ReLU(inplace=True), nn.Linear(16, 8))

    def forward(self, x: torch.Tensor, step: int) -> torch.Tensor:
        x = self.attention(x)
        if FAULT == "nan" and step == 2:
            x = x.log()  # the bad line
        return self.mlp(x)


def main() -> None:
    torch.manual_seed(0)
    model = Model()
    if FAULT == "changed-weight":
        model.mlp[2].weight.data[0, 0] += 1
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    workers = 1 if FAULT == "slow-loader" else 0
    loader = torch.utils.data.DataLoader(Samples(), batch_size=8, num_workers=workers)
    for step, batch in enumerate(loader):
        loss = model(batch, step).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    weights = b"".join(weight.detach().numpy().tobytes() for weight in model.parameters())
    print(hashlib.sha256(weights).hexdigest())
    print(*sorted(name for name in sys.modules if not name.startswith(("_debugcaps", "sitec"))))


if __name__ == "__main__":
    main()
