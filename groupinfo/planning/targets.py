"""What a plan may assume about the runtime that follows it."""

from collections.abc import Callable

from msgspec import Struct

from groupinfo.errors import not_found
from groupinfo.graph import Model, Role
from groupinfo.ops import Node
from groupinfo.planning import tflite_kernels, tflite_micro


def _state_bytes(model: Model, arena_bytes: int) -> int:
    written = model.main.producers()
    state = (tensor for tensor in model.main.tensors.values() if tensor.role is Role.STATE)
    return sum(tensor.footprint or 0 for tensor in state if tensor.name not in written)


class Target(Struct, frozen=True):
    name: str
    leaves_out: Callable[[Model], str] = lambda _: "weights and kernel scratch"
    """What the runtime needs beyond the plan's figures."""
    strided: bool = False
    """Kernels read and write rows that lie apart, so a concat along an inner axis needs no copy."""
    side_by_side: bool = False
    """The graph's inputs, and the members of each vendor group, have to be neighbours."""
    interprets: bool = False
    """The runtime runs every operator as it stands: it folds nothing, and copies arguments into a called graph."""
    alignment: int = 1
    """The runtime's own rounding of sizes."""
    in_place: Callable[[Node], bool] = lambda _: True
    """Of the operators that could work in place, those whose kernels do."""
    always_front_to_back: frozenset[str] = frozenset()
    """The kinds whose only kernel is known to run front to back, so that they overlap without being asked."""
    front_to_back: Callable[[Node], bool] = lambda _: True
    """Of the operators that could overlap their input, those whose kernels allow it under `--overlap`."""
    scratch: Callable[[Node], tuple[int, ...]] = lambda _: ()
    """The scratch buffers that the runtime itself puts in the lowest gaps, largest first."""
    persistent_bytes: Callable[[Model, int], int] = _state_bytes


def _left_out_by_tflm(model: Model) -> str:
    unknown = ", ".join(tflite_micro.unmeasured(model))
    return "weights and optimised kernels' extra scratch" + (unknown and f"; TFLM has no kernel for {unknown}")


TARGETS = {
    target.name: target
    for target in (
        Target("generic"),
        Target("npu", strided=True, side_by_side=True),
        Target(
            "tflm",
            leaves_out=_left_out_by_tflm,
            interprets=True,
            alignment=tflite_kernels.ALIGNMENT,
            in_place=tflite_micro.in_place,
            always_front_to_back=frozenset({"concat"}),
            front_to_back=tflite_micro.front_to_back,
            scratch=tflite_micro.scratch,
            persistent_bytes=tflite_micro.persistent_bytes,
        ),
    )
}


def find_target(name: str) -> Target:
    if name not in TARGETS:
        raise not_found("target", name, TARGETS)
    return TARGETS[name]
