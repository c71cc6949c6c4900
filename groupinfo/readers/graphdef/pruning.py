"""Which part of a graph is the model, and what its outputs are. A GraphDef does not say."""

import re
from collections.abc import Mapping
from dataclasses import replace

from groupinfo.errors import ModelError
from groupinfo.graph import ABSENT, Network, Op, Tensor
from groupinfo.graph.order import cut_to, runnable_order

_FEEDING_KINDS = ("received", "decode_image")
_VARYING_KINDS = ("random", "custom", "trans_layout_after_slice")
_CHECKPOINT_PATH = "saver_filename:0"
_LEFT_BY_FREEZING = re.compile(r"\bunused_control_flow_input")


def whole_model(network: Network) -> Network:
    """The network less its upkeep: initialisers, savers, stray constants. Its outputs are the results of its sinks.

    A sink belongs to the model if it depends on an input, or gives a result that changes from run to run.
    """
    ops = runnable_order(network.ops)
    followed = {name for op in ops for name in op.after}.union(*(op.reads for op in ops))
    inputs = tuple(name for name in network.inputs if name in followed or not _LEFT_BY_FREEZING.search(name))
    fed, varying = set(inputs) - {_CHECKPOINT_PATH}, set[str]()
    roots, sinks = [], []
    for op in ops:
        if op.kind in _VARYING_KINDS or (varying and op.kind != "assign_variable" and not varying.isdisjoint(op.reads)):
            varying.update(op.writes)
        if is_fed := op.kind in _FEEDING_KINDS or not fed.isdisjoint(op.reads) or not fed.isdisjoint(op.after):
            fed.update(op.writes, (op.name,))
        if op.name not in followed and followed.isdisjoint(op.outputs):
            sinks.append(op)
            if is_fed or not varying.isdisjoint(op.writes):
                roots.append(op)
    if not roots and _CHECKPOINT_PATH in inputs:
        raise ModelError("it was saved without a signature, so nothing says what to run; give tf.saved_model.save one")
    roots = roots or [op for op in sinks if _results(op)] or sinks
    # Each branch of a TensorFlow 1 conditional has a copy of the condition, which is often unread.
    pivots = {
        name for op in ops if op.kind == "switch" and op.inputs[0] == op.params["condition"] for name in op.writes
    }
    outputs = [name for op in roots if op.kind != "identity" or op.inputs[0] not in pivots for name in _results(op)]
    network = replace(network, ops=tuple(ops), inputs=inputs, outputs=tuple(outputs))
    return network if len(roots) == len(sinks) else cut_to(network, outputs, keep=(op.name for op in roots))


def _results(op: Op) -> tuple[str, ...]:
    return () if op.kind == "assign_variable" else op.writes[:1] if op.kind == "merge" else op.writes


def signature_part(network: Network, inputs: Mapping[str, Tensor]) -> Network:
    """What the network's outputs need once `inputs` are fed. A signature may feed any tensor, not only placeholders."""
    fed = {name: tensor for name, tensor in inputs.items() if name not in network.inputs}
    ops = tuple(
        op
        if fed.keys().isdisjoint(op.outputs)
        else replace(op, outputs=tuple(ABSENT if x in fed else x for x in op.outputs))
        for op in network.ops
    )
    part = cut_to(
        replace(network, ops=ops, tensors={**network.tensors, **fed}, inputs=(*network.inputs, *fed)), network.outputs
    )
    return replace(part, inputs=tuple(dict.fromkeys([*part.read_inputs(), *inputs])))
