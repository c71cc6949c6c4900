"""Which links hold together, and the clusters that they make."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping

from msgspec import Struct

from groupinfo.ops import OPERATORS, Trait
from groupinfo.planning.clusters import Cluster, Clusters
from groupinfo.planning.links import Link, Part
from groupinfo.planning.workload import Key, Workload


class Interleaved(Struct, frozen=True):
    """A tensor whose rows lie within the rows of `whole`, from `column` on."""

    whole: Key
    column: int
    rows: int


class Sharing:
    """The links that hold together. Whatever the order, each byte of a cluster is then written with one value only."""

    def __init__(self, workload: Workload, links: Iterable[Link]) -> None:
        self._workload = workload
        self.clusters = Clusters(workload.sizes)
        self.interleaved: dict[Key, Interleaved] = {}
        self.in_place: dict[str, str] = {}
        """From an interleaved result to the operand in whose rows it is written."""
        self.held: list[tuple[Link, Part]] = []
        self.refused: dict[Part, str] = {}
        strided = []
        for link in links:
            if link.kind == "strided":
                strided.append(link)
            elif link.parts:
                self._nest(link)
        if strided:
            self._interleave(strided)

    def _nest(self, link: Link) -> None:
        clusters, sizes = self.clusters, self._workload.sizes
        # With no whole, the parts line up behind the first.
        anchor, origin = (link.whole, 0) if link.whole is not None else (link.parts[0].name, link.parts[0].offset)
        # Parts that are neighbours already, such as the halves of a split, come in together or not at all.
        together: dict[tuple[Cluster, int], list[Part]] = {}
        for part in link.parts:
            together.setdefault((clusters.of[part.name], part.offset - clusters.at[part.name]), []).append(part)
        for parts in together.values():
            first = parts[0]
            whole, own = clusters.of[anchor], clusters.of[first.name]
            start = clusters.at[anchor] - origin
            shift = start + first.offset - clusters.at[first.name]
            if whole is own:
                fits = shift == 0
            else:
                reach, end = max(whole.low, own.low + shift), min(whole.high, own.high + shift)
                for part in sorted(parts, key=lambda part: part.offset):
                    if start + part.offset <= reach:
                        reach = max(reach, start + part.offset + sizes[part.name])
                if fits := reach >= end:
                    clusters.merge(anchor, first.name, first.offset - origin)
            if fits:
                self.held += ((link, part) for part in parts)
            else:
                reason = "its bytes are part of another tensor or group, and can lie in only one place"
                self.refused |= dict.fromkeys(parts, reason)

    def _interleave(self, links: list[Link]) -> None:
        """From the outermost concat inwards, so that every member learns the tensor whose rows it finally lies in."""
        clusters, tensors = self.clusters, self._workload.network.tensors
        dense, feeders = _needing_dense_rows(self._workload), _sole_feeders(self._workload)
        for link in reversed(links):
            assert link.whole is not None
            outer = self.interleaved.get(link.whole, Interleaved(link.whole, 0, link.rows))
            for part in link.parts:
                # A member brings along its views, which must keep its shape.
                views = clusters.of[part.name].keys
                if part.name in self.interleaved:
                    reason = "it lies in another concat already, and can lie in only one place"
                elif outer.rows != link.rows:
                    reason = "the result is itself interleaved, along another axis"
                elif not dense.isdisjoint(views):
                    reason = "the caller, a subgraph or a vendor operator needs it in one piece"
                elif any(not isinstance(key, str) or tensors[key].shape != tensors[part.name].shape for key in views):
                    reason = "its bytes are shared with a tensor of another shape, which cannot be interleaved"
                else:
                    place = Interleaved(outer.whole, outer.column + part.offset, link.rows)
                    self.interleaved |= dict.fromkeys(views, place)
                    self.held.append((link, part))
                    self._lead_up_to(part.name, feeders, dense)
                    continue
                self.refused[part] = reason
        for key, place in self.interleaved.items():
            if clusters.of[key] is not clusters.of[place.whole]:
                clusters.merge(place.whole, key, 0)

    def _lead_up_to(self, member: str, feeders: Mapping[str, str], dense: Container[Key]) -> None:
        """A convolution writes straight into its member's rows, and the bias and the activation work there in place."""
        while (feeder := feeders.get(member)) and feeder not in dense and feeder not in self.interleaved:
            if len(self.clusters.of[feeder].keys) > 1:
                return
            self.interleaved[feeder], self.in_place[member] = self.interleaved[member], feeder
            member = feeder

    def extent(self, key: Key) -> tuple[int, int]:
        """The bytes of its cluster that a key reserves. Interleaved rows reserve the whole that they lie in."""
        low = self.clusters.at[key]
        return low, low + self._workload.padded[self.interleaved[key].whole if key in self.interleaved else key]


def _sole_feeders(workload: Workload) -> dict[str, str]:
    """For an elementwise task's result, an operand just like it that no other task reads and no concat makes."""
    feeders = {}
    readers = Counter(name for task in workload.tasks for name in task.reads)
    joined = {key for task in workload.tasks if OPERATORS[task.node.op.kind].joins for key in task.writes}
    for task in workload.tasks:
        op = task.node.op
        if Trait.ELEMENTWISE in OPERATORS[op.kind].traits and op.outputs[0] in workload.sizes:
            result = task.node.output()
            for operand in (task.node.tensors[name] for name in op.inputs if readers[name] == 1):
                alike = operand.exact and (operand.shape, operand.nbytes) == (result.shape, result.nbytes)
                if alike and operand.name not in joined and operand.name not in op.params.values():
                    feeders[result.name] = operand.name
    return feeders


def _needing_dense_rows(workload: Workload) -> set[Key]:
    dense: set[Key] = {*workload.inputs, *workload.kept}
    for task in workload.tasks:
        op = task.node.op
        if Trait.STATEFUL in OPERATORS[op.kind].traits or "vendor" in op.attrs:
            dense.update(task.reads, task.writes)
    return dense
