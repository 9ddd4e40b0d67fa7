"""Reads IR dumps with OpenVINO, and prints the number of operations that it finds in each."""

import sys
from xml.etree import ElementTree

import openvino as ov


def stub(name: str, outputs: int) -> type:
    """An operation that OpenVINO does not know, with scalar outputs."""

    def init(self, inputs=None):
        ov.Op.__init__(self, self, inputs)

    def infer(self):
        self.set_output_size(outputs)
        for port in range(outputs):
            self.set_output_type(port, ov.Type.f32, ov.PartialShape([]))

    members = {
        "__init__": init,
        "validate_and_infer_types": infer,
        "visit_attributes": lambda self, visitor: True,
    }
    return type(name, (ov.Op,), members)


for path in sys.argv[1:]:
    outputs = {}
    for layer in ElementTree.parse(path).iterfind("layers/layer[@version='extension']"):
        kind = layer.get("type")
        outputs[kind] = max(outputs.get(kind, 0), len(layer.findall("output/port")))
    core = ov.Core()
    for kind, count in outputs.items():
        core.add_extension(stub(kind, count))
    print(len(core.read_model(path).get_ops()))
