"""Prints each graph that torch.compile builds, and the results."""

from typing import Any

import torch
from torch import nn


class Broken(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(4, 4)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.first(x)
        torch._dynamo.graph_break()
        return x.sin()


def backend(graph: Any, _inputs: Any) -> Any:
    print([str(node.target).partition(" at 0x")[0] for node in graph.graph.nodes])
    return graph.forward


torch.manual_seed(0)
model = nn.Sequential(nn.Linear(4, 4), Broken(), nn.ReLU(), nn.Linear(4, 1))
model[0].register_forward_hook(lambda _module, _inputs, output: output * 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
compiled = torch.compile(model, backend=backend, dynamic=False)
for size in (2, 2, 3):
    compiled(torch.ones(size, 4)).sum().backward()
    optimizer.step()


@torch.compile(backend=backend)
def train(x: torch.Tensor) -> torch.Tensor:
    loss = model(x).sum()
    loss.backward()
    optimizer.step()
    return loss


for _ in range(3):
    print(train(torch.ones(2, 4)).item())
whole = nn.Sequential(nn.Linear(4, 4), nn.Tanh())
torch.compile(whole, backend="aot_eager", fullgraph=True)(torch.ones(4)).sum().backward()
print(whole[0].bias.grad)
