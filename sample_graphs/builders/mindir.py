"""MindIR files without MindSpore. As in a real export, every result has its type, which the caller gives.

model = ModelBuilder()
x = model.main.input("x", (1, 8))
model.main.returns(model.main.op("Concat", [x, x], 1, shape=(1, 16)))
"""

from typing import NamedTuple

import numpy as np

from groupinfo.schemas.mindir import DTYPES, AttributeType, messages

MONAD, FUNCTION, SCALAR, SEQUENCE = "monad", "function", "scalar", "sequence"
"""The shapes of what is no tensor. A list of shapes is a tuple's; a sequence is a tuple of unknown length."""

_VERSIONS = {"1.5": ("0.1.0", 0), "2.0": ("0.1.1", 1), "2.10": ("1.1", 3)}
_TYPE_NUMBERS = {dtype: number for number, dtype in reversed(DTYPES.items())}
_SCALARS = {bool: (9, "i", "ints"), int: (7, "i", "ints"), float: (1, "f", "floats"), str: (8, "s", "strings")}
_CLOSURE = 27


class Value(NamedTuple):
    name: str
    shape: tuple | list | str
    dtype: str = "float32"


def _tensor(shape, dtype, **fields):
    return {"dims": shape, "data_type": _TYPE_NUMBERS[dtype], **fields}


def _declared(shape, dtype):
    if isinstance(shape, list):
        return {"type": AttributeType.TUPLE, "values": [_declared(item, dtype) for item in shape]}
    if shape in (MONAD, FUNCTION):
        return {"type": AttributeType.U_MONAD if shape == MONAD else _CLOSURE}
    if shape == SEQUENCE:
        return {"type": AttributeType.TUPLE, "seq_info": {"is_dyn_len": True}}
    if shape == SCALAR:
        return {"type": AttributeType.SCALAR, "tensors": [_tensor((), dtype)]}
    return {"type": AttributeType.TENSORS, "tensors": [_tensor(shape, dtype)]}


def _literal(value, in_tuple=False):
    if value is None or value is MONAD:
        return {"type": AttributeType.NONE if value is None else AttributeType.U_MONAD}
    if isinstance(value, np.ndarray):
        tensor = _tensor(value.shape, value.dtype.name, raw_data=value.tobytes())
        return {"type": AttributeType.TENSORS, "tensors": [tensor]}
    if isinstance(value, tuple):
        return {"type": AttributeType.TUPLE, "values": [_literal(item, in_tuple=True) for item in value]}
    number, single, repeated = _SCALARS[type(value)]
    value = value.encode() if isinstance(value, str) else int(value) if single == "i" else value
    return {"type": number, **({repeated: [value]} if in_tuple else {single: value})}


def _old_literal(value):
    """As MindSpore 1.5 writes it: flat, with the structure spelt out beside it."""
    if not isinstance(value, tuple):
        return {**_literal(value), "ref_attr_name": "scalar:value0"}
    number, _, repeated = _SCALARS[type(value[0])]
    return {"type": number, repeated: value, "ref_attr_name": f"scalar:List[{'value1,' * len(value)}],"}


class Graph:
    def __init__(self, model, proto):
        self.model, self.proto = model, proto
        self.function = Value(proto.name, FUNCTION)

    def input(self, name, shape, dtype="float32"):
        proto = self.proto.input.add(name=f"{self.proto.name}:{name}")
        if shape == MONAD:
            proto.denotation = "UMonadType"
        else:
            proto.tensor.add(**_tensor(shape, dtype))
        return Value(proto.name, shape, dtype)

    def weight(self, name, array):
        fields = _tensor(array.shape, array.dtype.name, weight_data=array.tobytes(), ref_key=name)
        proto = self.proto.parameter.add(name=f"{self.proto.name}:{name}", **fields)
        return Value(proto.name, array.shape, array.dtype.name)

    def op(self, op_type, /, *inputs, shape=None, dtype=None, name=None, **attributes):
        """Add a node. A list among the inputs is a tuple of values; whatever else is no `Value` is a constant.

        The result is like the first input, unless `shape` and `dtype` say otherwise. A `Value` for `op_type` is called.
        """
        inputs = [self._value(value) for value in inputs]
        first = inputs[0] if inputs else Value("", ())
        shape, dtype = first.shape if shape is None else shape, dtype or first.dtype
        number = len(self.proto.node)
        output = f"{self.proto.name}:{name or f'CNode:{number}'}"
        node = self.proto.node.add(name=output, output=[output], input=[value.name for value in inputs])
        if isinstance(op_type, Value):
            node.op_type, node.domain = f"REF::{op_type.name}", str(number)
        else:
            node.domain = "/".join(filter(None, ("Default", name, f"{op_type}-op{self.model.number()}")))
            self._describe(node, op_type, attributes)
        if self.model.release == "1.5":
            node.attribute.add(ref_attr_name="shape:shape1,", tensors=[_tensor(shape, dtype)])
        else:
            node.attribute.add(name="shape", **_declared(shape, dtype))
        return Value(output, shape, dtype)

    def item(self, values, index):
        return self.op("TupleGetItem", values, index, shape=values.shape[index])

    def returns(self, value):
        self.proto.output.add(name=self._value(value).name)

    def _describe(self, node, op_type, attributes):
        if self.model.release == "1.5":
            node.op_type, holder, encode = op_type, node, _old_literal
        else:
            holder = self.model.proto.primitives.add(name=f"{op_type}:{self.model.number()}", op_type=op_type)
            node.op_type, encode = f"REF::{holder.name}", _literal
        for name, value in attributes.items():
            holder.attribute.add(name=name, **encode(value))

    def _value(self, value):
        if isinstance(value, Value):
            return value
        if isinstance(value, list):
            return self.op("MakeTuple", *value, shape=[item.shape for item in value])
        name = f"ValueNode_{self.model.number()}"
        attribute = {"name": "value", **_literal(value)}
        self.proto.node.add(name=name, output=[name], op_type="Constant", attribute=[attribute])
        return Value(name, MONAD if value is MONAD else SCALAR)


class ModelBuilder:
    def __init__(self, release="2.10", name="net"):
        self.release, self._count = release, 0
        ir_version, mind_ir_version = _VERSIONS[release]
        self.proto = messages.Model(
            ir_version=ir_version,
            producer_name="MindSpore",
            model_version=f"{release}.0",
            mind_ir_version=mind_ir_version,
            little_endian=True,
            graph={"name": name},
        )
        self.main = Graph(self, self.proto.graph)

    def function(self, name):
        return Graph(self, self.proto.functions.add(name=name))

    def number(self):
        self._count += 1
        return self._count

    def build(self):
        return self.proto.SerializeToString()
