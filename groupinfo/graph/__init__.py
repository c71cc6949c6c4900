"""The graph model: frozen records, and the dimensions, types and lazy data inside them."""

from groupinfo.graph.data import ON_DISK, Array, Data, Unknown
from groupinfo.graph.dims import AtMost, Open, Shape
from groupinfo.graph.records import ABSENT, Call, Items, Model, Network, Op, Quantization, Role, Tensor

__all__ = [
    "ABSENT",
    "ON_DISK",
    "Array",
    "AtMost",
    "Call",
    "Data",
    "Items",
    "Model",
    "Network",
    "Op",
    "Open",
    "Quantization",
    "Role",
    "Shape",
    "Tensor",
    "Unknown",
]
