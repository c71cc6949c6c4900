"""The tiled network while it is being written: its operators and tensors, and the stock operators that tiling adds."""

from collections.abc import Mapping, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from groupinfo.graph import Network, Op, Shape, Tensor
from groupinfo.schemas.tflite import copied_operands
from groupinfo.tiling.rows import RowLayout, Rows

VIEW = "/slice/"
_CONCAT_MEMBERS = 10
"""TFLite Micro refuses more."""
_TYPES = {"slice": "SLICE", "pad": "PAD", "concat": "CONCATENATION"}


def stock(kind: str, name: str, inputs: Sequence[str], output: str, **attrs: Any) -> Op:
    if kind != "pad":
        attrs["copies"] = copied_operands(_TYPES[kind], inputs, output)
    return Op(name, kind, _TYPES[kind], tuple(inputs), (output,), attrs)


class Piece(NamedTuple):
    """A tensor of the tiled network that holds some rows of one of the untiled network."""

    name: str
    whole: Tensor
    rows: Rows


class Builder:
    def __init__(self, network: Network) -> None:
        self._network = network
        self.ops: list[Op] = []
        self.label = ""
        """What the names of new tensors and operators start with."""
        self._tensors = dict(network.tensors)
        self._taken = {*network.tensors, *(op.name for op in network.ops)}
        self._constants: dict[tuple[Shape, bytes], str] = {}
        self._slices: dict[tuple[str, Rows, str], Piece] = {}

    def network(self) -> Network:
        network = replace(self._network, ops=tuple(self.ops))
        used = network.used()
        return replace(network, tensors={name: tensor for name, tensor in self._tensors.items() if name in used})

    def piece(self, whole: Tensor, rows: Rows, mark: str = "/") -> Piece:
        """A new tensor, quantised as the whole is."""
        name, shape = self._unique(f"{self.label}{mark}rows_{rows.lo}-{rows.hi}", ":0"), list(whole.shape or ())
        shape[RowLayout.of(whole).axis] = int(rows.height)
        self._tensors[name] = replace(whole, name=name, shape=tuple(shape))
        return Piece(name, whole, rows)

    def shape(self, piece: Piece) -> Shape:
        return self._tensors[piece.name].shape or ()

    def add(self, op: Op, params: Mapping[str, Any]) -> None:
        """Run an operator under a name of its own, with these values in place of its parameters."""
        constants = {role: self._constant(values) for role, values in params.items()}
        result = op.outputs[0]
        name = f"{self.label}/concat" if result in self._network.tensors else result.removesuffix(":0")
        self.ops.append(replace(op, name=self._unique(name), params={**op.params, **constants}))

    def slice(self, source: Piece, result: Piece, begin: Sequence[int]) -> Piece:
        op = stock("slice", "", [source.name], result.name)
        # With -1 for "to the end", slices of different tensors share their constants.
        sizes = zip(begin, self.shape(result), self.shape(source))
        self.add(op, {"begin": begin, "size": [-1 if first + size == dim else size for first, size, dim in sizes]})
        return result

    def take(self, source: Piece, rows: Rows, mark: str = VIEW) -> Piece:
        """Some rows of a piece: a view where the plan can have one, unless marked as a copy or a halo."""
        if rows == source.rows:
            return source
        if (key := (source.name, rows, mark)) not in self._slices:
            begin = [0] * len(self.shape(source))
            begin[RowLayout.of(source.whole).axis] = rows.lo - source.rows.lo
            self._slices[key] = self.slice(source, self.piece(source.whole, rows, mark), begin)
        return self._slices[key]

    def join(self, pieces: Sequence[Piece], result: Piece | None = None) -> Piece:
        """Pieces that follow each other, as one."""
        pieces = sorted(pieces, key=lambda piece: piece.rows.lo)
        if len(pieces) == 1 and result is None:
            return pieces[0]
        while len(pieces) > _CONCAT_MEMBERS:
            pieces = [self.join(pieces[:_CONCAT_MEMBERS]), *pieces[_CONCAT_MEMBERS:]]
        whole = pieces[0].whole
        result = result or self.piece(whole, Rows(pieces[0].rows.lo, pieces[-1].rows.hi), "/concat/")
        self.add(stock("concat", "", [piece.name for piece in pieces], result.name, axis=RowLayout.of(whole).axis), {})
        return result

    def _constant(self, values: Any) -> str:
        """Equal constants are one tensor, as each tensor costs persistent bytes."""
        array = np.asarray(values, np.int32)
        if (key := (array.shape, array.tobytes())) not in self._constants:
            name = self._constants[key] = self._unique("tiling/" + "_".join(map(str, array.flat)))
            self._tensors[name] = Tensor.of(name, array)
        return self._constants[key]

    def _unique(self, stem: str, ending: str = "") -> str:
        names = chain([stem + ending], (f"{stem}_{number}{ending}" for number in count(2)))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name
