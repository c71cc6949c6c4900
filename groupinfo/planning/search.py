"""Finding the smallest arena among drafts. Sharing can make an arena larger, so each kind is kept only where it does not."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from groupinfo.planning.clusters import Sharing
from groupinfo.planning.draft import Draft
from groupinfo.planning.links import Link
from groupinfo.planning.ordering import Scheduler
from groupinfo.planning.placement import Placement
from groupinfo.planning.reuse import Reuse, find_reuse
from groupinfo.planning.workload import Workload

_CLOSE_ENOUGH = 1.002
"""An arena within this factor of its bound is not worth more drafts."""
_TASKS_DRAFTED = 12_000
"""How many tasks may be drafted again, in all, to find out which links are harmless."""
_TRIALS = 48


class Layout(NamedTuple):
    draft: Draft
    placement: Placement

    @property
    def height(self) -> int:
        return self.placement.height


def greedy_layout(workload: Workload, links: Sequence[Link]) -> Layout:
    """The usual runtime planner: file order, largest first, and only the links that the target demands."""
    draft = Draft(workload, range(len(workload.tasks)), [link for link in links if link.kind == "beside"], {})
    return Layout(draft, draft.packing.largest_first())


def best_layout(workload: Workload, links: Sequence[Link], greedy: Layout) -> Layout:
    layout = _search(workload, links, greedy)
    if workload.options.overlap:  # More freedom can lead the search astray, and must never cost the user bytes.
        plain = replace(workload, options=replace(workload.options, overlap=False))
        layout = min(_search(plain, links, greedy), layout, key=lambda layout: layout.height)
    return layout


def _search(workload: Workload, links: Sequence[Link], greedy: Layout) -> Layout:
    reuse = find_reuse(workload)
    contiguous = [link for link in links if link.kind != "strided"]
    layouts: list[Layout] = []
    for draft in _drafts(workload, contiguous, reuse):
        best = min((layout.height for layout in layouts), default=None)
        if best is None or draft.packing.floor < best:
            layouts.append(Layout(draft, draft.packing.quick()))
        if min(layout.height for layout in layouts) <= layouts[0].draft.bound * _CLOSE_ENOUGH:
            break
    chosen = _polished(layouts, workload.options.effort)
    if greedy.height < chosen.height:
        chosen, reuse = greedy, {}
    return _with_harmless_links(chosen, links, reuse)


def _drafts(workload: Workload, links: Sequence[Link], reuse: Mapping[int, Sequence[Reuse]]) -> Iterator[Draft]:
    """From the one with the lowest bound and the most sharing, to those that leave the placer more freedom."""
    in_file = list(range(len(workload.tasks)))
    drafts = [Draft(workload, in_file, links, reuse)]
    if not workload.options.keep_order:
        order = Scheduler(workload, Sharing(workload, links), reuse).best_order()
        if order != in_file:
            drafts.append(Draft(workload, order, links, reuse))
    first, *others = sorted(drafts, key=lambda draft: draft.bound)
    yield first
    if first.in_place:
        yield Draft(workload, first.order, links, reuse, in_place_above=first.bound)
    for kinds in ({"view", "beside", "join"}, {"view", "beside"}):
        fewer = [link for link in links if link.kind in kinds or not link.parts]
        if len(fewer) < len(links):
            links = fewer
            yield Draft(workload, first.order, links, reuse)
    yield from others


def _polished(layouts: list[Layout], effort: int) -> Layout:
    """The lowest layout, after the placer has spent its effort on those that could still become that."""
    best = min(layouts, key=lambda layout: layout.height)
    hopeful = [layout for layout in layouts if layout.draft.packing.floor * _CLOSE_ENOUGH < best.height]
    for draft, placement in sorted(hopeful, key=lambda layout: layout.height):
        if draft.packing.floor < best.height:
            placement = draft.packing.improve(placement, effort // len(hopeful))
            if placement.height < best.height:
                best = Layout(draft, placement)
    return best


def _with_harmless_links(layout: Layout, links: Sequence[Link], reuse: Mapping[int, Sequence[Reuse]]) -> Layout:
    """Add the concats that the layout lacks, the largest first, halving any batch that would make the arena grow."""
    workload, order = layout.draft.workload, layout.draft.order
    held = set(layout.draft.links)
    missing = [link for link in links if link not in held and link.parts and link.kind != "cut" and link.kind != "view"]
    missing.sort(key=lambda link: -sum(workload.sizes[part.name] for part in link.parts))
    batches = [missing] if missing else []
    for _ in range(min(_TRIALS, 1 + _TASKS_DRAFTED // (len(order) + 1))):
        if not batches:
            break
        batch = batches.pop(0)
        wanted = held.union(batch)
        draft = Draft(workload, order, [link for link in links if link in wanted], reuse)
        if draft.packing.floor <= layout.height:
            placement = draft.packing.quick()
            if placement.height > layout.height:
                placement = draft.packing.improve(placement, workload.options.effort // _TRIALS)
            if placement.height <= layout.height:
                layout, held = Layout(draft, placement), wanted
                continue
        if len(batch) > 1:
            batches += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
    return layout
