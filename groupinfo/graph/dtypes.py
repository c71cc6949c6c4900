"""Element types, under numpy's names (and those of `ml_dtypes` where numpy has none)."""

import numpy as np

# fmt: off
NUMPY_TYPES = frozenset({
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float16", "float32", "float64", "complex64", "complex128",
})

BITS = {name: np.dtype(name).itemsize * 8 for name in sorted(NUMPY_TYPES)} | {
    "bfloat16": 16,
    "float8_e4m3fn": 8, "float8_e4m3fnuz": 8, "float8_e4m3b11fnuz": 8,
    "float8_e5m2": 8, "float8_e5m2fnuz": 8, "float8_e8m0fnu": 8,
    "float6_e2m3fn": 6, "float6_e3m2fn": 6, "float4_e2m1fn": 4, "int4": 4, "uint4": 4, "int2": 2, "uint2": 2,
    "resource": 0,  # A handle: the bytes are the variable's or the table's own.
}
"""Bits per element. `string` and `variant` have no fixed size, and are missing on purpose."""
# fmt: on
