"""From what a user hands over (a path, a message or a graph) to a sized model."""

from __future__ import annotations  # So that `inspect.signature` works, though networkx is imported late.

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from groupinfo.errors import GroupInfoError, OpenInputsError, UsageError
from groupinfo.graph import Model
from groupinfo.inference import Bindings, infer
from groupinfo.readers import Message, read
from groupinfo.units import parse_shape

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from groupinfo.graph.networkx_graph import Graph

type ModelLike = str | PathLike[str] | Message | Graph
type Shapes = Mapping[str, Sequence[int] | str]
type Types = Mapping[str, DTypeLike]


def load(
    model: ModelLike,
    shapes: Shapes | None = None,
    *,
    dims: Mapping[str, int] | None = None,
    dtypes: Types | None = None,
    outputs: str | Sequence[str] = (),
    signature: str | None = None,
) -> Graph:
    """A model as a `networkx.DiGraph`, with every tensor sized. The arguments are those of `analyze`.

    There is a node for each operator, input, weight and variable, with the attributes `kind`, `type`, `op`, `tensors`
    and `bytes`. An edge has the `tensors` that flow along it, and their `bytes`.
    """
    from groupinfo.graph.networkx_graph import to_networkx

    return to_networkx(sized(model, bindings_of(shapes, dims, dtypes, outputs), signature))


def bindings_of(
    shapes: Shapes | None, dims: Mapping[str, int] | None, dtypes: Types | None, outputs: str | Sequence[str]
) -> Bindings:
    """A caller's arguments, in any of their spellings. They are copied, since a graph remembers them."""
    return Bindings(
        {name: _shape(name, shape) for name, shape in _by_name("shapes", shapes).items()},
        _by_name("dims", dims),
        {name: t if isinstance(t, str) else np.dtype(t).name for name, t in _by_name("dtypes", dtypes).items()},
        listed(outputs),
    )


def _by_name[T](argument: str, given: Mapping[str, T] | None) -> dict[str, T]:
    if given is not None and not (isinstance(given, Mapping) and all(isinstance(name, str) for name in given)):
        raise UsageError(f"{argument} must be a dictionary whose keys are names; got {given!r:.80}")
    return dict(given or {})


def _shape(name: str, shape: Sequence[int] | str) -> tuple[int, ...]:
    if not isinstance(shape, Iterable):
        raise UsageError(f"{name}: a shape is a sequence of dimensions, as in (1, 224, 224, 3); got {shape!r}")
    return parse_shape(shape) if isinstance(shape, str) else tuple(shape)


def sized(model: ModelLike, bindings: Bindings, signature: str | None = None) -> Model:
    if hasattr(model, "nodes"):
        return _sized_graph(cast("Graph", model), bindings, signature)
    stored = read(model, signature)
    with blaming(stored.path):
        try:
            return infer(stored, bindings)
        except OpenInputsError as error:
            error.add_note("Give them as shapes={name: (1, 224, 224, 3)}, or a named dimension as dims={name: 8}.")
            raise


def _sized_graph(graph: Graph, bindings: Bindings, signature: str | None) -> Model:
    """The model behind a graph from `load`, sized again if there is more to bind."""
    from groupinfo.graph.networkx_graph import from_networkx

    model = from_networkx(graph)
    if signature is not None:
        raise UsageError("a graph has one entry point; give the signature to groupinfo.load")
    if bindings == Bindings():
        return model
    if model.source is None:
        raise UsageError("a part of a graph keeps its sizes; give shapes, dims, dtypes and outputs to groupinfo.load")
    stored, earlier = model.source
    merged = Bindings(
        {**earlier.shapes, **bindings.shapes},
        {**earlier.dims, **bindings.dims},
        {**earlier.dtypes, **bindings.dtypes},
        bindings.outputs or earlier.outputs,
    )
    with blaming(model.path):
        return infer(stored, merged)


def listed(names: str | Sequence[str]) -> tuple[str, ...]:
    """One name or several. A string is a sequence too, but nobody means its letters."""
    return (names,) if isinstance(names, str) else tuple(names)


@contextmanager
def blaming(file: Path | None) -> Iterator[None]:
    """Have an error from the block name the model's file."""
    try:
        yield
    except GroupInfoError as error:
        error.file = error.file or file
        raise
