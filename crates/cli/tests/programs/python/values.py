"""Programs with and without a NaN that matters, each in a forked process of its own."""

import multiprocessing
import sys
from collections.abc import Callable

import torch
from torch import nn

INFINITY = float("inf")


class Calls(nn.Module):
    def __init__(self, function: Callable[[torch.Tensor], torch.Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.function(x)


def model_with(function: Callable[[torch.Tensor], torch.Tensor]) -> nn.Module:
    return nn.Sequential(nn.Linear(4, 4), Calls(function))


def train(model: nn.Module, scale: float = 0, rate: float = 0.01) -> None:
    optimizer = torch.optim.SGD(model.parameters(), lr=rate)
    scaler = torch.amp.GradScaler("cpu", init_scale=scale, enabled=scale > 0)
    for _ in range(20):
        with torch.autocast("cpu", torch.float16, enabled=scale > 0):
            loss = model(torch.randn(4, 4)).float().mean()
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0).item()
        scaler.step(optimizer)
        scaler.update()
    print("scale", scaler.get_scale())


def healthy_masked_logits() -> None:
    model = model_with(lambda x: x.masked_fill(torch.eye(4, dtype=torch.bool), -INFINITY))
    logits = model(torch.randn(4, 4))
    logits[:, 0] = -INFINITY
    nn.functional.cross_entropy(logits[:1], torch.tensor([2])).backward()


def healthy_replaced_nan() -> None:
    train(model_with(lambda x: x + (x.detach() * 0 / 0).nan_to_num()))


def healthy_norm_of_zero() -> None:
    train(model_with(lambda x: (x * 0).norm()))


def healthy_loss_scaling() -> None:
    train(model_with(torch.tanh), scale=2.0**30)


def healthy_best_loss() -> None:
    best = torch.full((), INFINITY)
    print(best.item(), torch.minimum(best, torch.ones(())).item())


def healthy_unwritten_memory() -> None:
    torch.full((64,), float("nan"))
    buffer = torch.empty(64)
    buffer.index_copy_(0, torch.arange(4), torch.ones(4))
    model_with(torch.tanh)(buffer[:4])


def healthy_forward_mode() -> None:
    torch.func.jacfwd(model_with(torch.tanh))(torch.ones(4))


def healthy_traced_graphs() -> None:
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh())
    torch.jit.trace(model, torch.ones(4))
    graph = torch.export.export(model, (torch.ones(4),)).graph
    assert [node.op for node in graph.nodes].count("call_function") == 2


def bad_backward() -> None:
    train(model_with(lambda x: (x * 0).sqrt()))


def bad_backward_under_loss_scaling() -> None:
    train(model_with(lambda x: (x * 0).sqrt()), scale=8.0)


def bad_logarithm_of_zero() -> None:
    train(model_with(lambda x: (x * 0).log() * 0))


def bad_row_that_is_all_masked() -> None:
    train(model_with(lambda x: x.masked_fill(x == x, -INFINITY).softmax(-1)))


def bad_overflow() -> None:
    with torch.inference_mode():
        model_with(lambda x: (x.abs() * 1e6).to(torch.float16))(torch.ones(4))


def bad_input() -> None:
    x = torch.ones(4, 4)
    model_with(torch.tanh)((x - x.mean()) / x.std())


def bad_weight() -> None:
    model = model_with(torch.tanh)
    model[0].weight.data[1, 1] = float("nan")
    train(model)


def bad_optimizer() -> None:
    model = model_with(torch.tanh)
    optimizer = torch.optim.Adam(model.parameters(), eps=0)
    model(torch.zeros(4)).sum().backward()
    optimizer.step()


def run(name: str) -> None:
    torch.manual_seed(0)
    print("case", name, file=sys.stderr, flush=True)
    globals()[name]()


if __name__ == "__main__":
    # What an optimiser imports is slow, so it is done once.
    import torch._dynamo

    for name in [name for name in globals() if name.startswith(("healthy_", "bad_"))]:
        child = multiprocessing.get_context("fork").Process(target=run, args=(name,))
        child.start()
        child.join()
        assert child.exitcode == 0
