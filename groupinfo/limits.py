"""How large a model may be. Each limit is far above real models, and is checked before the work that it bounds."""

from groupinfo.errors import LimitError

OPERATORS = 2_000_000
"""Operators in a model, counting each call's copy of a function and each pass over a loop body."""

NESTING = 64
"""Depth of calls, branches and loops inside one another."""

RANK = 64
"""Dimensions of one tensor."""

RESULTS = 1_000_000
"""Results of one operator."""

TENSOR_BYTES = 2**53
"""Bytes of one tensor: the largest whole number that every JSON reader keeps exact."""

SHAPE_VALUE_ELEMENTS = 2**20
"""Elements of a value that is computed in order to find a shape. Past it, the shape is unknown."""

FOLDED_BYTES = 2**31
"""Bytes of the constants that one export computes."""


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise LimitError(f"{what}: {count:,} is past the limit of {limit:,}")
