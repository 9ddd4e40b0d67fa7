"""Writes the manual's made-up tensors and its small model. It needs numpy and onnx."""

from pathlib import Path

import numpy
import onnx
import onnx.parser

FOLDER = Path(__file__).parent
WIDTH = 32


def run(dtype: type, wrong_layer: int | None = None) -> dict[str, numpy.ndarray]:
    """The output of each layer of a network with random weights."""
    random = numpy.random.default_rng(0)
    x = random.normal(size=(8, WIDTH)).astype(dtype)
    outputs = {}
    for layer in range(6):
        weights = random.normal(size=(WIDTH, WIDTH)) / WIDTH**0.5
        if layer == wrong_layer:
            weights[0, 5] += 1
        x = numpy.tanh(x @ weights.astype(dtype))
        outputs[f"layer.{layer}"] = x
    return outputs


numpy.savez(FOLDER / "f32.npz", **run(numpy.float32))
numpy.savez(FOLDER / "f16.npz", **run(numpy.float16))
numpy.savez(FOLDER / "f16-wrong.npz", **run(numpy.float16, wrong_layer=3))

embed = numpy.linspace(-2, 2, 64, dtype=numpy.float32)
with numpy.errstate(invalid="ignore"):
    numpy.savez(FOLDER / "nan.npz", embed=embed, log=numpy.log(embed), out=2 * numpy.log(embed))

# It takes the root of a negative number, whatever its input is.
MODEL = """
    <ir_version: 8, opset_import: ["": 17]>
    roots (float[1, 2] x) => (float[1, 2] y) <float[1, 2] bias = {4, -4}> {
        shifted = Add(x, bias)
        root = Sqrt(shifted)
        y = Neg(root)
    }
"""
onnx.save(onnx.parser.parse_model(MODEL), FOLDER / "model.onnx")
