"""Runs a model in PyTorch, and keeps its tensors or its gradients in the order in which they were made."""

import collections
import json
from collections.abc import Callable
from pathlib import Path

import numpy
import skimage.data
import skimage.transform
import torch
import transformers
from safetensors.torch import save_file
from torch.utils._python_dispatch import TorchDispatchMode

TEXT = "The first layer that differs is rarely the one that you suspect, so measure before you guess."

Tensors = dict[str, torch.Tensor]


def load(source: str, attention: str = "eager") -> torch.nn.Module:
    return transformers.AutoModel.from_pretrained(source, dtype=torch.float32, attn_implementation=attention).eval()


def save(tensors: Tensors, path: Path) -> None:
    save_file(tensors, path.with_suffix(".safetensors"), metadata={"order": json.dumps(list(tensors))})


def inputs_of(source: str, config: transformers.PretrainedConfig) -> Tensors:
    if hasattr(config, "num_channels"):
        cat = skimage.transform.resize(skimage.data.chelsea(), (84, 84))
        pixels = (cat - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        return {"pixel_values": torch.tensor(pixels.transpose(2, 0, 1)[numpy.newaxis]).float()}
    ids = transformers.AutoTokenizer.from_pretrained(source)(TEXT, return_tensors="pt")["input_ids"]
    # The last two tokens are masked, as padding is.
    inputs = {"input_ids": ids, "attention_mask": (torch.arange(ids.numel()) < ids.numel() - 2)[None].long()}
    return inputs | {"decoder_input_ids": ids[:, :8]} if config.is_encoder_decoder else inputs


def first_of(output: object) -> object:
    return output[0] if isinstance(output, (tuple, list)) else output


def copies(values: list | tuple) -> list[torch.Tensor]:
    with torch.utils._python_dispatch._disable_current_modes():
        return [value.detach().clone(memory_format=torch.contiguous_format) for value in values if torch.is_tensor(value)]


def call(model: torch.nn.Module, inputs: Tensors) -> torch.Tensor:
    return model(**{key: value.to(model.dtype) if value.is_floating_point() else value for key, value in inputs.items()})[0]


class WideProducts(TorchDispatchMode):
    """Adds up products in f32 and rounds each result once, as a GPU does. A CPU's own f16 and bf16 are ten times slower."""

    def __torch_dispatch__(self, operator: Callable, _types: tuple, args: tuple = (), kwargs: dict | None = None) -> object:
        is_product = operator.overloadpacket.__name__ in ("addmm", "mm", "bmm", "convolution")
        if not is_product or args[0].dtype not in (torch.float16, torch.bfloat16):
            return operator(*args, **kwargs or {})
        widened = [value.float() if torch.is_tensor(value) else value for value in args]
        return operator(*widened, **kwargs or {}).to(args[0].dtype)


class Recorder(TorchDispatchMode):
    """Keeps the tensors of each module or, as a graph runtime's dump would, of each operator."""

    def __init__(self, by_operator: bool) -> None:
        super().__init__()
        self.by_operator = by_operator
        self.tensors: Tensors = {}
        self.calls: collections.Counter[str] = collections.Counter()
        self.inside: list[tuple[str, list[torch.Tensor]]] = [("model", [])]

    def keep(self, name: str, inputs: list[torch.Tensor], output: object) -> None:
        if torch.is_tensor(first := first_of(output)):
            self.calls[name] += 1
            key = name if self.calls[name] == 1 else f"{name}#{self.calls[name]}"
            self.tensors |= {f"{key}_src{port}": value for port, value in enumerate(inputs)}
            self.tensors[key] = copies([first])[0]

    def leave(self, output: object) -> None:
        name, inputs = self.inside.pop()
        if not self.by_operator:
            self.keep(name, inputs, output)

    def __torch_dispatch__(self, operator: Callable, _types: tuple, args: tuple = (), kwargs: dict | None = None) -> object:
        kind = operator.overloadpacket.__name__
        is_kept = not operator.is_view and kind != "_to_copy"
        inputs = copies([value for value in args if is_kept and torch.is_tensor(value) and value.numel() < 1e5])
        output = operator(*args, **kwargs or {})
        if is_kept:
            self.keep(f"{self.inside[-1][0]}/{kind}", inputs, output)
        return output


@torch.no_grad()
def forward(model: torch.nn.Module, inputs: Tensors, by_operator: bool) -> Tensors:
    recorder, hooks = Recorder(by_operator), []
    for name, module in list(model.named_modules())[1:]:
        enter = lambda _module, args, name=name: recorder.inside.append((name, copies(args)))
        hooks.append(module.register_forward_pre_hook(enter))
        hooks.append(module.register_forward_hook(lambda _module, _args, output: recorder.leave(output)))
    if by_operator:
        with recorder:
            call(model, inputs)
    else:
        call(model, inputs)
    for hook in hooks:
        hook.remove()
    return recorder.tensors


def backward(model: torch.nn.Module, inputs: Tensors, loss_scale: float, wrong: dict[str, float], largest: float) -> Tensors:
    """The gradient of each innermost module's output, and of each parameter with up to `largest` elements.

    The gradient that reaches a module in `wrong` is multiplied by its factor, as by a faulty backward kernel.
    """
    gradients: Tensors = {}

    def keep(name: str, gradient: torch.Tensor) -> torch.Tensor:
        gradient = gradient * wrong.get(name, 1.0)
        gradients.setdefault(name, copies([gradient])[0])
        return gradient

    def watch(name: str, output: object) -> None:
        if torch.is_tensor(first := first_of(output)) and first.requires_grad:
            first.register_hook(lambda gradient: keep(name, gradient))

    leaves = [(name, module) for name, module in model.named_modules() if not list(module.children())]
    hooks = [module.register_forward_hook(lambda _module, _args, output, name=name: watch(name, output)) for name, module in leaves]
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(parameter.numel() <= largest)
        if parameter.requires_grad:
            hooks.append(parameter.register_hook(lambda gradient, name=name: keep(f"grad:{name}", gradient)))
    output = call(model, inputs).float()
    target = torch.randn(output.shape, generator=torch.Generator().manual_seed(1))
    (loss_scale * torch.nn.functional.mse_loss(output, target)).backward()
    model.zero_grad()
    for hook in hooks:
        hook.remove()
    return gradients
