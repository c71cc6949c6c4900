"""From a model to one in which every operator is a primitive that the runtime computes rightly."""

from collections.abc import Iterator
from dataclasses import replace

from groupinfo.errors import ExportError, GroupInfoError
from groupinfo.exporters.ms.batch import open_inputs, with_open_batch
from groupinfo.exporters.ms.builder import source_name
from groupinfo.exporters.ms.edges import with_edges, with_usable_inputs
from groupinfo.exporters.ms.folding import fold_constants
from groupinfo.exporters.ms.disguising import disguise_transposes
from groupinfo.exporters.ms.fusing import fuse
from groupinfo.exporters.ms.kernels import fit_kernels
from groupinfo.exporters.ms.layout import cancel_transposes
from groupinfo.exporters.ms.lists import with_dense_lists
from groupinfo.exporters.ms.loops import with_loops_as_recursion
from groupinfo.exporters.ms.lowering import lower
from groupinfo.exporters.ms.naming import with_final_names
from groupinfo.exporters.ms.narrowing import narrow_types
from groupinfo.exporters.ms.quantized import as_real_numbers
from groupinfo.exporters.ms.requantizing import requantize
from groupinfo.exporters.ms.subgraphs import split_into_subgraphs, without_unread_inputs
from groupinfo.exporters.ms.switches import without_switches
from groupinfo.graph import Model, Network
from groupinfo.inference import infer
from groupinfo.ops import Mismatch

_PASSES = (
    without_switches,
    with_dense_lists,
    fold_constants,
    narrow_types,
    as_real_numbers,
    lower,
    cancel_transposes,
    fuse,
    requantize,
    fit_kernels,
)
_NAMES_SHOWN = 3


def convert(model: Model) -> Model:
    """The model as it will be written. A batch that its file leaves open stays open, if every operator allows."""
    assert model.source
    source, names = with_loops_as_recursion(model), open_inputs(model)
    if source.functions:
        model = replace(infer(source, model.source[1], inline=False), source=model.source)
    if not names:
        return _converted(model)
    try:
        return _converted(with_open_batch(source, model))
    except (GroupInfoError, Mismatch):
        fixed = _converted(model)
    note = f"the batch of {', '.join(names)} is fixed at 1, since some operators need it known; --shape sets another"
    return replace(fixed, assumptions=(*fixed.assumptions, note))


def _converted(model: Model) -> Model:
    model = with_usable_inputs(model)
    main, *functions = networks = without_unread_inputs(
        [_rewritten(network) for network in split_into_subgraphs(model.main)]
    )
    _stop_at_refusals(networks)
    main = disguise_transposes(with_edges(main, model.main), is_called=False)
    functions = [disguise_transposes(function, is_called=True) for function in functions]
    _stop_at_refusals([main, *functions])
    main, *functions = with_final_names([main, *functions], model.main)
    notes = tuple(_changed_types(main, model.main))
    return Model("ms", main, {function.name: function for function in functions}, assumptions=notes)


def _changed_types(network: Network, source: Network) -> Iterator[str]:
    for new, old in zip((*network.inputs, *network.outputs), (*source.inputs, *source.outputs)):
        dtype, original = network.tensors[new].dtype, source.tensors[old].dtype
        if original and dtype != original:
            yield f"{new} is {dtype} instead of {original}, which the runtime does not compute with"


def _rewritten(network: Network) -> Network:
    for rewritten in _PASSES:
        network = rewritten(network)
    return network


def _stop_at_refusals(networks: list[Network]) -> None:
    causes: dict[tuple[str, str], list[str]] = {}
    seen = set[str]()
    for network in networks:
        for op in network.ops:
            # One operator of the source may have become several, and the first cause is the telling one.
            if "refused" in op.attrs and (name := source_name(op.name)) not in seen:
                seen.add(name)
                causes.setdefault((op.type, op.attrs["refused"]), []).append(name)
    lines = []
    for (op_type, cause), names in causes.items():
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        lines.append(f"\n  {op_type} ({', '.join(names[:_NAMES_SHOWN])}{more}): {cause}")
    if lines:
        raise ExportError(
            f"these operators cannot be expressed in MindSpore Lite:{''.join(lines)}\n"
            "--output NAME exports the part of the model up to a tensor"
        )
