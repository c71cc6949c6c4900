"""Operators that are found in the default domain, but are not in the standard: withdrawn, or ONNX Runtime's own."""

import sys

from groupinfo.readers.onnx import standard
from groupinfo.readers.onnx.nodes import FileNode
from groupinfo.readers.onnx.translation import Entry, Spelling, spelt

_MAPS = ("Affine", "ImageScaler", "MemcpyFromHost", "MemcpyToHost", "ParametricSoftplus", "Scale", "ScaledTanh")


def _crop(node: FileNode) -> Spelling:
    left, top, right, bottom = node.get("border")
    if size := node.get("scale"):
        return spelt("slice", begin=(top, left), size=size, axes=(2, 3))
    return spelt("slice_axes", starts=(top, left), ends=(-bottom or sys.maxsize, -right or sys.maxsize), axes=(2, 3))


TABLE: dict[str, Entry] = {
    **dict.fromkeys(_MAPS, spelt("map")),
    "Crop": _crop,
    "DynamicSlice": standard.TABLE["Slice"],
    "SimplifiedLayerNormalization": standard.TABLE["RMSNormalization"],
}
