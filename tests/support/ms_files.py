"""Making .ms files by hand, and looking into them without the reader."""

import io
from types import SimpleNamespace

import flatbuffers
import numpy as np

from groupinfo.exporters.ms import write_ms
from groupinfo.planning import PlanOptions
from groupinfo.schemas import ms
from groupinfo.schemas.flatbuffer import Buffer, write_table
from groupinfo.schemas.ms_primitives import PRIMITIVES, fields_of


class MetaGraph:
    """A tensor and a node are their indices."""

    def __init__(self):
        self.tensors, self.nodes, self.subgraphs = [], [], []

    def tensor(self, name=None, dims=None, dtype="float32", **fields):
        fields = {"name": name, "dims": dims, "dataType": ms.TYPE_IDS[dtype], "format": ms.NHWC, **fields}
        self.tensors.append({"nodeType": ms.COMPUTED_TENSOR, **fields})
        return len(self.tensors) - 1

    def constant(self, value, dtype="float32", name=None, **fields):
        array = np.asarray(value, dtype)
        return self.tensor(name, array.shape, dtype, data=array.tobytes(), nodeType=ms.CONSTANT_TENSOR, **fields)

    def node(self, primitive, *inputs, outputs=None, name=None, device=-1, **fields):
        """Returns its first result, which is a new tensor of the same name unless `outputs` are given."""
        outputs = outputs or [self.tensor(name)]
        self.nodes.append(
            (primitive, fields, {"name": name, "inputIndex": inputs, "outputIndex": outputs, "deviceType": device})
        )
        return outputs[0]

    def subgraph(self, name, inputs, outputs):
        """Make one of the nodes since the last."""
        first = sum(len(subgraph["nodeIndices"]) for subgraph in self.subgraphs)
        indices = {"inputIndices": inputs, "outputIndices": outputs, "nodeIndices": range(first, len(self.nodes))}
        self.subgraphs.append({"name": name, "tensorIndices": (), **indices})

    def build(self, inputs, outputs, **fields):
        builder = flatbuffers.Builder()

        def table(layout, values):
            return write_table(builder, layout, values)

        def tensor(values):
            params = [table(ms.QUANT_PARAM, param) for param in values.get("quantParams", ())]
            places = [table(ms.EXTERNAL_DATA, place) for place in values.get("externalData", ())]
            return table(ms.TENSOR, {**values, "quantParams": params or None, "externalData": places or None})

        def node(primitive, values, others):
            if "attr" in values:
                entries = [table(ms.ATTRIBUTE, {"name": name, "data": data}) for name, data in values["attr"].items()]
                values = {**values, "attr": entries}
            union = {"value_type": PRIMITIVES.index(primitive), "value": table(fields_of(primitive), values)}
            return table(ms.NODE, {**others, "primitive": table(ms.PRIMITIVE, union)})

        lists = {
            "allTensors": list(map(tensor, self.tensors)),
            "nodes": [node(*parts) for parts in self.nodes],
            "subGraph": [table(ms.SUBGRAPH, subgraph) for subgraph in self.subgraphs] or None,
        }
        root = table(ms.META_GRAPH, {"inputIndex": inputs, "outputIndex": outputs, **lists, **fields})
        builder.Finish(root.offset, ms.IDENTIFIER)
        return bytes(builder.Output())


class Exported:
    """The tables of a model's export, with their fields as attributes."""

    def __init__(self, model, **options):
        stream = io.BytesIO()
        self.report = write_ms(model, PlanOptions(**options), stream)
        self.data = stream.getvalue()
        self.graph = _fields(Buffer(self.data).root(), ms.META_GRAPH)
        self.tensors = [_fields(table, ms.TENSOR) for table in self.graph.allTensors]
        self.subgraphs = [_fields(table, ms.SUBGRAPH) for table in self.graph.subGraph]
        self.nodes = [_fields(table, ms.NODE) for table in self.graph.nodes]
        for node in self.nodes:
            union = _fields(node.primitive, ms.PRIMITIVE)
            node.type = PRIMITIVES[union.value_type]
            node.fields = union.value.read(fields_of(node.type))
        self.types = [node.type for node in self.nodes]

    def names(self, indices):
        return [self.tensors[index].name for index in indices]

    def of_type(self, primitive):
        return [node for node in self.nodes if node.type == primitive]

    def array(self, index):
        tensor = self.tensors[index]
        return np.frombuffer(tensor.data, ms.DTYPES[tensor.dataType]).reshape(tensor.dims)

    def grid(self, index):
        params = (_fields(table, ms.QUANT_PARAM) for table in self.tensors[index].quantParams or ())
        return [(param.scale, param.zeroPoint) for param in params]


def _fields(table, layout):
    return SimpleNamespace(**table.read(layout))
