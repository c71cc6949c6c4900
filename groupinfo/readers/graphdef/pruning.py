"""Which part of a graph is the model, and what its outputs are. A GraphDef does not say."""

import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from groupinfo.errors import ModelError
from groupinfo.graph import ABSENT, Network, Op, Tensor
from groupinfo.graph.order import cut_to, runnable_order

_FEEDING_KINDS = ("received", "decode_image")
_VARYING_KINDS = ("random", "custom", "trans_layout_after_slice")
_CHECKPOINT_PATH = "saver_filename:0"
_LEFT_BY_FREEZING = re.compile(r"\bunused_control_flow_input")


def whole_model(network: Network) -> Network:
    """The network less its upkeep: initialisers, savers, stray constants. Its outputs are the results of its sinks."""
    ops = tuple(runnable_order(network.ops))
    followed = {name for op in ops for name in op.after}.union(*(op.reads for op in ops))
    inputs = tuple(name for name in network.inputs if name in followed or not _LEFT_BY_FREEZING.search(name))
    sinks = [op for op in ops if op.name not in followed and followed.isdisjoint(op.outputs)]
    live = _live_names(ops, set(inputs) - {_CHECKPOINT_PATH})
    roots = [op for op in sinks if op.name in live]
    if not roots and _CHECKPOINT_PATH in inputs:
        raise ModelError("it was saved without a signature, so nothing says what to run; give tf.saved_model.save one")
    roots = roots or [op for op in sinks if _results(op)] or sinks
    # Each branch of a TensorFlow 1 conditional has a copy of the condition, which is often unread.
    pivots = {name for op in ops if op.kind == "switch" and op.reads[0] == op.reads[1] for name in op.writes}
    outputs = [name for op in roots if op.kind != "identity" or op.inputs[0] not in pivots for name in _results(op)]
    network = replace(network, ops=ops, inputs=inputs, outputs=tuple(outputs))
    return network if len(roots) == len(sinks) else cut_to(network, outputs, keep=(op.name for op in roots))


def _live_names(ops: Sequence[Op], inputs: set[str]) -> set[str]:
    """The operators and tensors that depend on an input or change from run to run. An initialiser is neither."""
    fed, varying = set(inputs), set[str]()
    for op in ops:
        if op.kind in _FEEDING_KINDS or not fed.isdisjoint(op.reads) or not fed.isdisjoint(op.after):
            fed.update(op.writes, (op.name,))
        elif _results(op) and (op.kind in _VARYING_KINDS or not varying.isdisjoint(op.reads)):
            varying.update(op.writes, (op.name,))
    return fed | varying


def _results(op: Op) -> tuple[str, ...]:
    return () if op.kind == "assign_variable" else op.writes[:1] if op.kind == "merge" else op.writes


def signature_part(network: Network, inputs: Mapping[str, Tensor]) -> Network:
    """What the network's outputs need once `inputs` are fed. A signature may feed any tensor, not only placeholders."""
    fed = {name: tensor for name, tensor in inputs.items() if name not in network.inputs}

    def unless_fed(op: Op) -> Op:
        if fed.keys().isdisjoint(op.outputs):
            return op
        return replace(op, outputs=tuple(ABSENT if name in fed else name for name in op.outputs))

    ops, tensors = tuple(map(unless_fed, network.ops)), {**network.tensors, **fed}
    part = cut_to(replace(network, ops=ops, tensors=tensors, inputs=(*network.inputs, *fed)), network.outputs)
    return replace(part, inputs=tuple(dict.fromkeys([*part.read_inputs(), *inputs])))
