"""From a model to one in which every operator is a primitive that the runtime computes rightly."""

from msgspec.structs import replace

from groupinfo.errors import ExportError, GroupInfoError
from groupinfo.exporters.ms.batch import open_inputs, with_open_batch
from groupinfo.exporters.ms.builder import source_name
from groupinfo.exporters.ms.flow.lists import with_dense_lists
from groupinfo.exporters.ms.flow.loops import with_loops_as_recursion
from groupinfo.exporters.ms.flow.subgraphs import require_tail_calls, split_into_subgraphs, without_unread_inputs
from groupinfo.exporters.ms.flow.switches import without_switches
from groupinfo.exporters.ms.lowering import lower
from groupinfo.exporters.ms.passes.disguising import disguise_transposes
from groupinfo.exporters.ms.passes.edges import changed_types, with_edges, with_usable_inputs
from groupinfo.exporters.ms.passes.folding import fold_constants
from groupinfo.exporters.ms.passes.fusing import fuse
from groupinfo.exporters.ms.passes.kernels import fit_kernels
from groupinfo.exporters.ms.passes.layout import cancel_transposes
from groupinfo.exporters.ms.passes.naming import with_final_names
from groupinfo.exporters.ms.passes.narrowing import narrow_types
from groupinfo.exporters.ms.passes.quantized import as_real_numbers
from groupinfo.exporters.ms.passes.requantizing import requantize
from groupinfo.exporters.ms.passes.workarounds import avoid_faults
from groupinfo.graph import Model, Network
from groupinfo.inference import infer
from groupinfo.ops import Mismatch
from groupinfo.study import Progress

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
    require_tail_calls,
    fit_kernels,
)
_NAMES_SHOWN = 3


def convert(model: Model, progress: Progress) -> Model:
    """The model as it will be written. A batch that its file leaves open stays open, if every operator allows."""
    assert model.source
    source, names = with_loops_as_recursion(model), open_inputs(model)
    if source.functions:
        model = replace(infer(source, model.source[1], inline=False), source=model.source)
    if not names:
        return _converted(model, progress)
    try:
        converted = _converted(with_open_batch(source, model), progress)
        note = "stays open, so resize the model before running it; the stored plan is for a batch of 1"
    except GroupInfoError, Mismatch:
        converted = _converted(model, progress)
        note = "is fixed at 1, since some operators need it known; --shape sets another"
    return replace(converted, assumptions=(*converted.assumptions, f"the batch of {', '.join(names)} {note}"))


def _converted(model: Model, progress: Progress) -> Model:
    source = with_usable_inputs(model).main
    networks = split_into_subgraphs(source)
    for done, rewritten in enumerate(_PASSES):
        progress("converting", done, len(_PASSES))
        networks = list(map(rewritten, networks))
    networks = avoid_faults(without_unread_inputs(networks))
    _stop_at_refusals(networks)
    networks[0] = with_edges(networks[0], source)
    networks = [disguise_transposes(network, is_called=index > 0) for index, network in enumerate(networks)]
    _stop_at_refusals(networks)
    main, *functions = with_final_names(networks, source)
    notes = tuple(changed_types(main, source))
    return Model("ms", main, {function.name: function for function in functions}, assumptions=notes)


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
