"""Runs real models in PyTorch on a CPU, and saves what every module reads and gives.

`models.py FOLDER [MODEL...]` makes a folder for each model. It holds two forms of the f32
run, healthy runs in f16 and bf16, and runs in those types with a fault. `runs.tsv` has a line for each
f16 or bf16 run: its file, type, kind of fault, size of fault and faulty layer.
"""

import collections
import copy
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy
import skimage.data
import skimage.transform
import torch
import transformers
from safetensors.torch import save_file
from torch.utils._python_dispatch import TorchDispatchMode

MODELS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "minilm-ops": "sentence-transformers/all-MiniLM-L6-v2",
    "distilgpt2": "distilbert/distilgpt2",
    "t5": "google-t5/t5-small",
    "resnet": "microsoft/resnet-50",
    "dinov2": "facebook/dinov2-small",
}
TYPES = {"f16": torch.float16, "bf16": torch.bfloat16}
TEXT = "The first layer that differs is rarely the one that you suspect, so measure before you guess."
# What a fault adds to the output of its layer, as a share of that output's root mean square.
SIZES = [0.003, 0.01, 0.03, 0.1, 0.3]

Tensors = dict[str, torch.Tensor]


def inputs_of(name: str, config: transformers.PretrainedConfig) -> Tensors:
    if hasattr(config, "num_channels"):
        cat = skimage.transform.resize(skimage.data.chelsea(), (84, 84))
        pixels = (cat - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        return {"pixel_values": torch.tensor(pixels.transpose(2, 0, 1)[numpy.newaxis]).float()}
    ids = transformers.AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt")["input_ids"]
    # The last two tokens are masked, as padding is.
    inputs = {"input_ids": ids, "attention_mask": (torch.arange(ids.numel()) < ids.numel() - 2)[None].long()}
    return inputs | {"decoder_input_ids": ids[:, :8]} if config.is_encoder_decoder else inputs


class Recorder(TorchDispatchMode):
    """Keeps the tensors of each module or, as a graph runtime's dump would, of each operator."""

    def __init__(self, by_operator: bool) -> None:
        super().__init__()
        self.by_operator = by_operator
        self.tensors: Tensors = {}
        self.calls: collections.Counter[str] = collections.Counter()
        self.inside: list[tuple[str, list[torch.Tensor]]] = [("model", [])]

    def keep(self, name: str, inputs: list[torch.Tensor], output: object) -> None:
        first = output[0] if isinstance(output, (tuple, list)) else output
        if torch.is_tensor(first):
            self.calls[name] += 1
            key = name if self.calls[name] == 1 else f"{name}#{self.calls[name]}"
            self.tensors |= {f"{key}_src{port}": it for port, it in enumerate(inputs)}
            self.tensors[key] = copies([first])[0]

    def leave(self, output: object) -> None:
        name, inputs = self.inside.pop()
        if not self.by_operator:
            self.keep(name, inputs, output)

    def __torch_dispatch__(self, operator: Callable, _types: tuple, args: tuple = (), kwargs: dict | None = None) -> object:
        kind = operator.overloadpacket.__name__
        is_kept = self.by_operator and not operator.is_view and kind != "_to_copy"
        inputs = copies([it for it in args if is_kept and torch.is_tensor(it) and it.numel() < 1e5])
        output = operator(*args, **kwargs or {})
        if is_kept:
            self.keep(f"{self.inside[-1][0]}/{kind}", inputs, output)
        return output


def copies(values: list | tuple) -> list[torch.Tensor]:
    with torch.utils._python_dispatch._disable_current_modes():
        return [it.detach().clone(memory_format=torch.contiguous_format) for it in values if torch.is_tensor(it)]


def run(model: torch.nn.Module, inputs: Tensors, by_operator: bool) -> Tensors:
    recorder, hooks = Recorder(by_operator), []
    for name, module in list(model.named_modules())[1:]:
        enter = lambda _module, args, name=name: recorder.inside.append((name, copies(args)))
        hooks.append(module.register_forward_pre_hook(enter))
        hooks.append(module.register_forward_hook(lambda _module, _args, output: recorder.leave(output)))
    inputs = {key: it.to(model.dtype) if it.is_floating_point() else it for key, it in inputs.items()}
    with recorder:
        model(**inputs)
    for hook in hooks:
        hook.remove()
    return recorder.tensors


def plant(model: torch.nn.Module, layer: str, kind: str, column: int, amount: float) -> torch.Tensor:
    """Changes one element of a layer's weight, or scales them all. Gives the weight as it was."""
    weight = model.get_submodule(layer.split("/")[0]).weight
    before = weight.clone()
    if kind == "one":
        weight[(5, column) + tuple(length // 2 for length in weight.shape[2:])] += amount
    else:
        weight *= 1 + amount
    return before


def run_with_fault(model: torch.nn.Module, infer: Callable, layer: str, kind: str, column: int, amount: float) -> Tensors:
    before = plant(model, layer, kind, column, amount)
    tensors = infer(model)
    model.get_submodule(layer.split("/")[0]).weight.copy_(before)
    return tensors


def faults(model: torch.nn.Module, infer: Callable, healthy: Tensors) -> Iterator[tuple[str, str, int, float, float]]:
    """Layers early, midway and late, each with a kind of fault, a size, and the change that gives that size."""
    weights = dict(model.named_parameters())
    is_product = lambda name: weights.get(name.removesuffix("/addmm") + ".weight", torch.zeros(1)).dim() > 1
    layers = [name for name in healthy if is_product(name) and "emb" not in name and "bias" not in name]
    for share in [0.1, 0.5, 0.9]:
        layer = layers[int(len(layers) * share)]
        for kind in ["one", "all"]:
            # After a ReLU, a column may meet nothing but zeros.
            for column in range(20, 60):
                faulty = run_with_fault(model, infer, layer, kind, column, 1.0)[layer]
                effect = ((faulty - healthy[layer]).norm() / healthy[layer].norm()).item()
                if effect > 0:
                    break
            for size in SIZES:
                yield layer, kind, column, size, size / effect


def record(name: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    source = MODELS.get(name, name)
    model = transformers.AutoModel.from_pretrained(source, dtype=torch.float32, attn_implementation="eager").eval()
    inputs = inputs_of(source, model.config)
    infer = lambda model: run(model, inputs, name.endswith("-ops"))
    healthy = infer(model)
    outputs = {key: it for key, it in healthy.items() if "_src" not in key}
    save_file(healthy, folder / "inputs.safetensors", metadata={"order": json.dumps(list(healthy))})
    save_file(outputs, folder / "outputs.safetensors", metadata={"order": json.dumps(list(outputs))})
    planted, lines = list(faults(model, infer, healthy)), []
    for precision, dtype in TYPES.items():
        coarse = copy.deepcopy(model).to(dtype)
        save_file(infer(coarse), folder / f"{precision}.safetensors")
        lines.append(f"{precision}.safetensors\t{precision}\tnone\t0\t\n")
        for number, (layer, kind, column, size, amount) in enumerate(planted):
            save_file(run_with_fault(coarse, infer, layer, kind, column, amount), folder / f"{precision}-{number}.safetensors")
            lines.append(f"{precision}-{number}.safetensors\t{precision}\t{kind}\t{size}\t{layer}\n")
    (folder / "runs.tsv").write_text("".join(lines))


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    for name in sys.argv[2:] or MODELS:
        record(name, Path(sys.argv[1], name.replace("/", "-")))
