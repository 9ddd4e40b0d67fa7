"""Runs real models in PyTorch on a CPU, healthy and with planted faults, and saves their tensors.

`models.py FOLDER [NAME...]` makes a folder for each name that has none. Its `comparisons.tsv` has a line for
each pair to compare: the table it counts in, its two files, their types, and the fault's kind, size and layer.
"""

import copy
import math
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from recording import Tensors, WideProducts, backward, forward, inputs_of, load, save

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DISTILGPT2 = "distilbert/distilgpt2"
# Each name's table and source. Those of the table `healthy` get no faults. With `-token`, the text is one token long.
MODELS = {
    "minilm": ("models", MINILM),
    "minilm-ops": ("models", MINILM),
    "distilgpt2": ("models", DISTILGPT2),
    "t5": ("models", "google-t5/t5-small"),
    "resnet": ("models", "microsoft/resnet-50"),
    "dinov2": ("models", "facebook/dinov2-small"),
    "gpt2": ("massive", "openai-community/gpt2"),
    "smollm2": ("massive", "HuggingFaceTB/SmolLM2-135M-Instruct"),
    "minilm-gradients": ("gradients", MINILM),
    "distilgpt2-gradients": ("gradients", DISTILGPT2),
    "dinov2-gradients": ("gradients", "facebook/dinov2-small"),
    "bert": ("healthy", "google-bert/bert-base-uncased"),
    "flan-t5": ("healthy", "google/flan-t5-small"),
    "gpt2-ops": ("healthy", "openai-community/gpt2"),
    "gpt2-token": ("healthy", "openai-community/gpt2"),
    "smollm2-token": ("healthy", "HuggingFaceTB/SmolLM2-135M-Instruct"),
    "smollm2-token-ops": ("healthy", "HuggingFaceTB/SmolLM2-135M-Instruct"),
    "smollm2-gradients": ("healthy", "HuggingFaceTB/SmolLM2-135M-Instruct"),
}
TYPES = {"f16": torch.float16, "bf16": torch.bfloat16}
# What a fault adds to the output of its layer, as a share of that output's root mean square.
SIZES = [0.003, 0.01, 0.03, 0.1, 0.3]
# How far into a model the faults are planted.
DEPTHS = [0.1, 0.5, 0.9]
BLOCK = re.compile(r"(h|layers)\.\d+")

Infer = Callable[[torch.nn.Module], Tensors]


class Comparisons:
    def __init__(self, folder: Path, table: str) -> None:
        self.folder, self.table = folder, table
        self.lines: list[str] = []

    def add(self, reference: str, file: str, types: str, kind: str = "none", size: float = 0, layer: str = "") -> None:
        self.lines.append(f"{self.table}\t{reference}\t{file}\t{types}\t{kind}\t{size}\t{layer}\n")

    def save(self, name: str, tensors: Tensors) -> str:
        save(tensors, self.folder / name)
        return name


def narrowed(tensors: Tensors) -> Tensors:
    """A run in f64, saved as f32, shares no rounding with a run in f32."""
    return {name: tensor.float() if tensor.is_floating_point() else tensor for name, tensor in tensors.items()}


def outputs_of(tensors: Tensors) -> Tensors:
    return {name: tensor for name, tensor in tensors.items() if "_src" not in name}


def with_wrong_weights(model: torch.nn.Module, infer: Infer, layer: str, kind: str, column: int, amount: float) -> Tensors:
    """Changes one element of a layer's weight, or scales them all."""
    weight = model.get_submodule(layer.split("/")[0]).weight.data
    before = weight.clone()
    if kind == "one":
        weight[(5, column) + tuple(length // 2 for length in weight.shape[2:])] += amount
    else:
        weight *= 1 + amount
    with WideProducts():
        tensors = infer(model)
    weight.copy_(before)
    return tensors


def without_block(model: torch.nn.Module, infer: Infer, block: str) -> Tensors:
    def give_input(_module: torch.nn.Module, args: tuple, output: object) -> object:
        return (args[0], *output[1:]) if isinstance(output, tuple) else args[0]

    hook = model.get_submodule(block).register_forward_hook(give_input)
    with WideProducts():
        tensors = infer(model)
    hook.remove()
    return tensors


def faulty_layers(model: torch.nn.Module, names: list[str]) -> list[str]:
    """Matrix products that are early, midway and late among `names`."""
    weights = dict(model.named_parameters())
    is_product = lambda name: weights.get(name.removesuffix("/addmm") + ".weight", torch.zeros(1)).dim() > 1
    layers = [name for name in names if is_product(name) and "emb" not in name and "bias" not in name]
    return [layers[int(len(layers) * depth)] for depth in DEPTHS]


def faults(model: torch.nn.Module, infer: Infer, healthy: Tensors) -> Iterator[tuple[str, str, int, float, float]]:
    """Each layer with a kind of fault, a size, and the change that gives that size."""
    for layer in faulty_layers(model, list(healthy)):
        for kind in ["one", "all"]:
            # After a ReLU, a column may meet nothing but zeros.
            for column in range(20, 60):
                faulty = with_wrong_weights(model, infer, layer, kind, column, 1.0)[layer]
                effect = ((faulty - healthy[layer]).norm() / healthy[layer].norm()).item()
                if effect > 0:
                    break
            for size in SIZES:
                yield layer, kind, column, size, size / effect


def record_forward(name: str, source: str, out: Comparisons) -> None:
    model = load(source)
    inputs = inputs_of(source, model.config)
    if "-token" in name:
        inputs = {key: value[:, :1] for key, value in inputs.items()}
    infer = lambda model: forward(model, inputs, name.endswith("-ops"))
    healthy = infer(model)
    outputs = outputs_of(healthy)
    forms = [out.save("inputs", healthy), out.save("outputs", outputs)]
    # With the blocks' outputs alone, as `output_hidden_states` gives them, every tensor has the massive values.
    blocks = [key for key in outputs if BLOCK.fullmatch(key) and out.table == "massive"]
    block_forms = [out.save("blocks", {key: healthy[key] for key in blocks})] if blocks else []

    out.save("f64", narrowed(infer(copy.deepcopy(model).double())))
    for form in forms + block_forms:
        out.add(form, "f64", "f32/f32")
    planted = list(faults(model, infer, healthy)) if out.table != "healthy" else []
    has_other_attention = not name.endswith(("-ops", "resnet", "t5"))
    for precision, dtype in TYPES.items():
        coarse, types = copy.deepcopy(model).to(dtype), f"f32/{precision}"
        tensors = infer(coarse)
        out.save(precision, tensors)
        # Some models have values that f16 cannot hold, and then the run is not healthy.
        overflow = next((key for key in outputs if (tensors[key].isinf() & (outputs[key].float().abs() < 1e30)).any()), None)
        for form in forms + block_forms:
            out.add(form, precision, types, *(("overflow", 1, overflow) if overflow else ()))
        if has_other_attention:
            # Its inputs are left out, since it takes its mask as booleans.
            fused = outputs_of(infer(load(source, "sdpa").to(dtype)))
            out.add(precision, out.save(f"{precision}-sdpa", fused), f"{precision}/{precision}")
        for number, (layer, kind, column, size, amount) in enumerate(planted):
            file = out.save(f"{precision}-{number}", with_wrong_weights(coarse, infer, layer, kind, column, amount))
            for form in forms:
                out.add(form, file, types, kind, size, layer)
        for block in [blocks[int(len(blocks) * depth)] for depth in DEPTHS if blocks]:
            file = out.save(f"{precision}-without-{blocks.index(block)}", without_block(coarse, infer, block))
            out.add("blocks", file, types, "dropped", 1, block)


def record_backward(source: str, out: Comparisons) -> None:
    model = load(source)
    inputs = inputs_of(source, model.config)
    # In f16 the loss is scaled up, as it is in training, and else down to gradients of about 1e-7.
    runs = {"f32": (torch.float64, 1e-3), "bf16": (torch.bfloat16, 1e-3), "f16": (torch.float16, 256.0)}
    for precision, (dtype, scale) in runs.items():
        other, types = copy.deepcopy(model).to(dtype), f"f32/{precision}"

        def infer(model: torch.nn.Module, wrong: dict[str, float], largest: float = 1e5) -> Tensors:
            gradients = backward(model, inputs, scale, wrong, largest)
            return narrowed(gradients) if precision == "f32" else gradients

        # The large matrices are saved for the healthy runs only.
        whole = out.save(f"whole-for-{precision}", infer(model, {}, math.inf))
        out.add(whole, out.save(f"whole-{precision}", infer(other, {}, math.inf)), types)
        healthy = infer(model, {})
        reference = out.save(f"for-{precision}", healthy)
        out.add(reference, out.save(precision, infer(other, {})), types)
        for place, layer in enumerate(faulty_layers(model, list(healthy)) if out.table != "healthy" else []):
            planted = [("all", size, 1 + size) for size in SIZES] + [("sign", 2, -1)]
            for number, (kind, size, factor) in enumerate(planted):
                with WideProducts():
                    faulty = infer(other, {layer: factor})
                out.add(reference, out.save(f"{precision}-{place}-{number}", faulty), types, kind, size, layer)


def record(name: str, folder: Path) -> None:
    table, source = MODELS[name]
    folder.mkdir(parents=True, exist_ok=True)
    out = Comparisons(folder, table)
    if name.endswith("-gradients"):
        record_backward(source, out)
    else:
        record_forward(name, source, out)
    (folder / "comparisons.tsv").write_text("".join(out.lines))


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in sys.argv[2:] or MODELS:
        if not Path(sys.argv[1], name, "comparisons.tsv").exists():
            record(name, Path(sys.argv[1], name))
            print(f"recorded {name}", flush=True)
