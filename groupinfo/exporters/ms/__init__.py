"""Any model as a MindSpore Lite `.ms` file."""

from typing import BinaryIO

from msgspec.structs import replace

from groupinfo.errors import ExportError
from groupinfo.exporters.ms.flow.handover import with_handovers
from groupinfo.exporters.ms.metagraph import write_metagraph
from groupinfo.exporters.ms.pipeline import convert
from groupinfo.exporters.ms.placing import placed
from groupinfo.exporters.ms.report import Census, CustomNode, MsReport
from groupinfo.exporters.ms.spelling import is_vendor
from groupinfo.graph import Model
from groupinfo.inference import Bindings, infer
from groupinfo.planning import PlanOptions
from groupinfo.study import Progress, Study

__all__ = ["Census", "CustomNode", "MsReport", "write_ms"]


def write_ms(model: Model, options: PlanOptions, stream: BinaryIO, progress: Progress | None = None) -> MsReport:
    """Write an inferred model, with the plan that `options` give for the exported graph."""
    progress = progress or (lambda *_: None)
    # A model that was rewritten after inference, as a tiled one is, stands for its own file.
    source, bindings = model.source or (model, Bindings())
    converted = convert(replace(model, source=(source, bindings)), progress)

    progress("planning", 0, 2)
    # Both sides are planned for one target, or their arenas could not be compared.
    options = replace(options, target=options.target or converted.default_target)
    before = Study.of(model, options)
    progress("planning", 1, 2)
    after = Study.of(infer(converted, inline=False), options)
    subgraphs = with_handovers(placed(converted, after))

    try:
        nodes = write_metagraph(model.format, subgraphs, after.plan.arena_bytes, stream, progress)
    except (OverflowError, TypeError, ValueError) as fault:
        raise ExportError(f"the model holds a number or a weight that makes no sense in a .ms ({fault})") from fault
    networks = [source.main, *source.functions.values()]
    return MsReport(
        Census.of(before, sum(len(network.ops) for network in networks), len(networks)),
        Census.of(after, nodes, len(subgraphs)),
        tuple(CustomNode(op.name, op.type) for graph in subgraphs for op in graph.network.ops if is_vendor(op)),
        converted.assumptions,
    )
