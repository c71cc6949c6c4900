"""What the formats' tables of operators have in common."""

from collections.abc import Mapping
from typing import Any

type Attrs = dict[str, Any]
"""Our attributes. Where a table computes them, an entry `kind` replaces the operator's usual kind."""


def table[Row](rows: Mapping[str, Row]) -> dict[str, Row]:
    """The row of each operator type, from rows that may each name several."""
    return {op_type: row for types, row in rows.items() for op_type in types.split()}


def sized_as(kind: str, attrs: Attrs | None = None) -> Attrs:
    """The attributes of an operator that has the size of `kind`, and computes something else."""
    return {**(attrs or {}), "kind": "sized_as", "like": kind}


def resize_attrs(method: str, axes: tuple[int, ...], align_corners: bool, half_pixel: bool) -> Attrs:
    """TensorFlow's two flags, which TFLite and MindSpore have taken over, under the names that `resize` has."""
    if align_corners or half_pixel:
        coordinates, rounding = "align_corners" if align_corners else "half_pixel", "round_prefer_ceil"
    else:
        coordinates, rounding = "asymmetric", "floor"
    return {"axes": axes, "method": method, "coordinates": coordinates, "rounding": rounding}
