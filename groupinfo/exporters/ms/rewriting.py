"""Rewriting a sized network one operator at a time. Every pass is a rule that `rewrite` applies."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from groupinfo.exporters.ms.builder import Builder, Inexpressible, expressible
from groupinfo.graph import Network, Op, Tensor, Unknown
from groupinfo.graph.order import cut_to
from groupinfo.inference.values import RULE_FAULTS
from groupinfo.ops import Node

type Replacement = Tensor | Sequence[Tensor] | Op | None
"""What stands for an operator's first results; or another operator that writes them; or None, which keeps it."""

type Rule = Callable[[Builder, Node], Replacement]


def rewrite(network: Network, rule: Rule) -> Network:
    """The network with the rule applied to each operator in turn, less whatever nothing needs any more.

    An operator that the rule finds inexpressible stays, marked `refused`, so that one run finds them all.
    """
    builder, heirs = Builder(network), _Heirs()
    for op in network.ops:
        builder.source = op = heirs.followed_by(op)
        results = _replacement(builder, op, rule)
        if isinstance(results, Op):
            builder.append(results)
        else:
            heirs.enter(builder, op, results)
    awaited = tuple(op.name for op in network.ops if op.attrs.get("ends_graph"))
    end = heirs.followed_by(Op("\0end", "barrier", "", network.outputs, (), {"ends_graph": True}, after=awaited))
    ops = (*builder.ops, replace(end, inputs=())) if end.after else tuple(builder.ops)
    return pruned(replace(network, ops=ops, tensors=builder.tensors, outputs=end.inputs))


def pruned(network: Network) -> Network:
    """What the outputs need or await."""
    return cut_to(network, network.outputs, keep=(op.name for op in network.ops if op.attrs.get("ends_graph")))


def improve(network: Network, rule: Rule) -> Network:
    """As `rewrite`, for a rule that only makes the network faster: where it lacks a size, the operator stays."""

    def tentative(builder: Builder, node: Node) -> Replacement:
        try:
            return rule(builder, node)
        except Inexpressible, Unknown:
            return None

    return rewrite(network, tentative)


def _replacement(builder: Builder, op: Op, rule: Rule) -> Sequence[Tensor] | Op:
    if op.kind == "barrier":
        return []
    try:
        found = None if "refused" in op.attrs else rule(builder, Node(op, builder.tensors))
        if found is None or isinstance(found, Op):
            return found or op
        results = [found] if isinstance(found, Tensor) else found
        unmade = (name for name in op.outputs[len(results) :] if builder.uses[name])
        expressible(not any(unmade), "one of its further results is used")
    except Unknown as cause:
        why = f" ({cause})" if str(cause) else ""
        return refused(op, f"it needs a size or a value that is not known before the model runs{why}")
    except Inexpressible as cause:
        return refused(op, str(cause))
    except RULE_FAULTS as fault:
        return refused(op, f"its operands and attributes do not fit ({fault})")
    return results


def refused(op: Op, why: str) -> Op:
    return replace(op, kind="declared", inputs=op.reads, params={}, calls=(), attrs={"refused": why})


class _Heirs:
    """What has taken the place of the tensors and operators that are gone."""

    def __init__(self) -> None:
        self.tensors: dict[str, str] = {}
        self.finishers: dict[str, tuple[str, ...]] = {}
        """For an operator, those to await in its stead."""
        self.waits: dict[str, tuple[str, ...]] = {}
        """For a tensor, what its producer awaited, if nothing that has replaced it does."""

    def enter(self, builder: Builder, op: Op, results: Sequence[Tensor]) -> None:
        makers = [builder.producers.get(result.name) for result in results]
        self.finishers[op.name] = (*op.after, *(maker.name for maker in makers if maker))
        for name, result, maker in zip(op.outputs, results, makers):
            if name and name != result.name:
                self.tensors[name] = result.name
                builder.uses[result.name] += builder.uses[name]
            if op.after and not result.constant and not (maker and set(op.after) <= set(maker.after)):
                self.waits[name] = op.after

    def followed_by(self, op: Op) -> Op:
        """The operator, reading and awaiting whatever has replaced what it read and awaited."""
        if not op.after and self.tensors.keys().isdisjoint(op.reads):
            return op
        after = [name for awaited in op.after for name in self.finishers.get(awaited, (awaited,))]
        after += (name for read in op.reads for name in self.waits.get(read, ()))
        return replace(
            op,
            inputs=self._renamed(op.inputs),
            params=dict(zip(op.params, self._renamed(op.params.values()))),
            after=tuple(dict.fromkeys(after)),
            calls=tuple(replace(call, arguments=self._renamed(call.arguments)) for call in op.calls),
        )

    def _renamed(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(self.tensors.get(name, name) for name in names)
