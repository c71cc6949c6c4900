"""Tensors at fixed distances from each other, which move through the arena as one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from groupinfo.ops import OPERATORS, Trait
from groupinfo.planning.links import Link, Part
from groupinfo.planning.workload import Key, Workload


@dataclass(slots=True, eq=False)
class Cluster:
    keys: list[Key]
    low: int
    high: int


class Clusters:
    """Every key's cluster, and its position within it."""

    def __init__(self, sizes: Mapping[Key, int]) -> None:
        self.of = {key: Cluster([key], 0, size) for key, size in sizes.items()}
        self.at = dict.fromkeys(sizes, 0)

    def all(self) -> list[Cluster]:
        return list(dict.fromkeys(self.of.values()))

    def merge(self, fixed: Key, moved: Key, distance: int) -> tuple[Cluster, Cluster, int]:
        """Put `moved` this far past `fixed`. Returns the surviving cluster, the other, and how far that moved."""
        survivor, other, shift = self.of[fixed], self.of[moved], self.at[fixed] + distance - self.at[moved]
        if len(survivor.keys) < len(other.keys):
            survivor, other, shift = other, survivor, -shift
        for key in other.keys:
            self.of[key] = survivor
            self.at[key] += shift
        survivor.keys += other.keys
        survivor.low, survivor.high = min(survivor.low, other.low + shift), max(survivor.high, other.high + shift)
        return survivor, other, shift


@dataclass(frozen=True, slots=True)
class Interleaved:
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
        dense = self._needing_dense_rows()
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
                elif any(not isinstance(key, str) or tensors[key].shape != tensors[part.name].shape for key in views):
                    reason = "its bytes are shared with a tensor of another shape, which cannot be interleaved"
                elif not dense.isdisjoint(views):
                    reason = "the caller, a subgraph or a vendor operator needs it in one piece"
                else:
                    place = Interleaved(outer.whole, outer.column + part.offset, link.rows)
                    self.interleaved |= dict.fromkeys(views, place)
                    self.held.append((link, part))
                    continue
                self.refused[part] = reason
        for key, place in self.interleaved.items():
            if clusters.of[key] is not clusters.of[place.whole]:
                clusters.merge(place.whole, key, 0)

    def _needing_dense_rows(self) -> set[Key]:
        workload = self._workload
        dense: set[Key] = {*workload.inputs, *workload.kept}
        for task in workload.tasks:
            op = task.node.op
            if Trait.STATEFUL in OPERATORS[op.kind].traits or "vendor" in op.attrs:
                dense.update(task.reads, task.writes)
        return dense

    def extent(self, key: Key) -> tuple[int, int]:
        """The bytes of its cluster that a key reserves. Interleaved rows reserve the whole that they lie in."""
        low = self.clusters.at[key]
        return low, low + self._workload.padded[self.interleaved[key].whole if key in self.interleaved else key]
