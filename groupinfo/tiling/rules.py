"""How each sort of operator runs on a strip: the rows that it makes and needs, and the operator that does it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from groupinfo.graph import Op, Tensor
from groupinfo.ops.window import Slide
from groupinfo.tiling.builder import Builder, Piece
from groupinfo.tiling.rows import RowLayout, Rows

type Reach = tuple[Rows, Sequence[Rows]]
"""The rows that a copy of the operator makes, which include those asked for, and what it reads of each operand."""


class Rule(Struct, frozen=True, eq=False):
    """Each row of the results comes from the same row of the operands."""

    op: Op
    operands: tuple[Tensor, ...]
    """Those that are cut into rows. Every strip reads any others whole."""
    results: tuple[Tensor, ...]

    @property
    def whole(self) -> set[str]:
        return set(self.op.reads).difference(operand.name for operand in self.operands)

    def reach(self, rows: Rows) -> Reach:
        return rows, [rows] * len(self.operands)

    def emit(self, builder: Builder, made: Rows, pieces: Sequence[Piece]) -> list[Piece]:
        """Add the operator for one strip. `pieces` has those of the operands of which it needs any rows."""
        results = [builder.piece(result, made) for result in self.results]
        names = {piece.whole.name: piece.name for piece in pieces}
        inputs, outputs = tuple(names.get(name, name) for name in self.op.inputs), tuple(r.name for r in results)
        builder.add(replace(self.op, inputs=inputs, outputs=outputs), self._params(made, builder.shape(results[0])))
        return results

    def _params(self, made: Rows, shape: Sequence[int]) -> Mapping[str, Any]:
        """The parameters that depend on the strip."""
        return {"shape": shape} if self.op.kind == "reshape" else {}


class Sliding(Rule, frozen=True, eq=False):
    """A window that needs no padding."""

    slide: Slide

    def reach(self, rows: Rows) -> Reach:
        stride = self.slide.stride
        return rows, [Rows(rows.lo * stride, (rows.hi - 1) * stride + self.slide.span).only_if(rows.some)]


class SamePadded(Rule, frozen=True, eq=False):
    """A window that pads each strip as it pads the whole. The rows next to a cut come out wrong, and go unused."""

    slide: Slide

    def reach(self, rows: Rows) -> Reach:
        # SAME padding depends on the height modulo the stride, so the strip keeps both that and its phase.
        size, stride, before = self.slide.size, self.slide.stride, self.slide.before
        first = np.maximum(rows.lo * stride - before, 0) // stride
        unread = np.maximum(size - ((rows.hi - 1) * stride - before + self.slide.span), 0) // stride
        made, read = Rows(first, self.slide.count - unread), Rows(first * stride, size - unread * stride)
        return made.only_if(rows.some), [read.only_if(rows.some)]


class Padding(Rule, frozen=True, eq=False):
    pads: tuple[tuple[int, int], ...]

    def reach(self, rows: Rows) -> Reach:
        # A strip of nothing but padding takes the nearest real row along, as an operand cannot be empty.
        axis, height, _ = RowLayout.of(self.operands[0])
        top = self.pads[axis][0]
        made = Rows(np.minimum(rows.lo, top + height - 1), np.maximum(rows.hi, top + 1)).only_if(rows.some)
        return made, [made.shifted(-top).within(0, height)]

    def _params(self, made: Rows, shape: Sequence[int]) -> Mapping[str, Any]:
        axis, height, _ = RowLayout.of(self.operands[0])
        pads, top = list(self.pads), self.pads[axis][0]
        pads[axis] = (max(top - made.lo, 0), max(made.hi - top - height, 0))
        return {"pads": pads}


class Spreading(Rule, frozen=True, eq=False):
    """Row `r` of the operand adds to `span` rows of the result, from `r * stride - before` on."""

    stride: int
    span: int
    before: int

    def reach(self, rows: Rows) -> Reach:
        height, stride = RowLayout.of(self.operands[0]).height, self.stride
        read = Rows((rows.lo + self.before - self.span) // stride + 1, (rows.hi - 1 + self.before) // stride + 1)
        read = read.within(0, height)
        overhang = RowLayout.of(self.results[0]).height - height * stride
        return Rows(read.lo * stride, read.hi * stride + overhang).only_if(read.some), [read]

    def _params(self, made: Rows, shape: Sequence[int]) -> Mapping[str, Any]:
        sizes = {"output_shape": shape, "sizes": shape[1:3]}
        return {role: values for role, values in sizes.items() if role in self.op.params}


class Cropping(Rule, frozen=True, eq=False):
    """A slice in steps of one. A strip needs no operator for it if only rows are taken."""

    begin: tuple[int, ...]

    def reach(self, rows: Rows) -> Reach:
        return rows, [rows.shifted(self.begin[RowLayout.of(self.results[0]).axis])]

    def emit(self, builder: Builder, made: Rows, pieces: Sequence[Piece]) -> list[Piece]:
        (source,), (result,) = pieces, self.results
        axis, _, row_bytes = RowLayout.of(result)
        if row_bytes == RowLayout.of(source.whole).row_bytes:
            return [Piece(source.name, result, made)]
        return [builder.slice(source, builder.piece(result, made), (*self.begin[:axis], 0, *self.begin[axis + 1 :]))]


class Stacking(Rule, frozen=True, eq=False):
    """A concat along the rows."""

    def reach(self, rows: Rows) -> Reach:
        needs, top = [], 0
        for operand in self.operands:
            height = RowLayout.of(operand).height
            needs.append(rows.shifted(-top).within(0, height))
            top += height
        return rows, needs

    def emit(self, builder: Builder, made: Rows, pieces: Sequence[Piece]) -> list[Piece]:
        members, top = [], made.lo
        for piece in pieces:
            members.append(Piece(piece.name, self.results[0], Rows(top, top + piece.rows.height)))
            top += piece.rows.height
        return [builder.join(members)]
