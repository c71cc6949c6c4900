"""Finding the smallest arena among drafts. Sharing can make an arena larger, so it is kept only where it does not."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from groupinfo.planning.draft import Draft
from groupinfo.planning.links import Link, Part
from groupinfo.planning.ordering import Scheduler
from groupinfo.planning.packing import Placement
from groupinfo.planning.placer import improve, place
from groupinfo.planning.reuse import Reuse, find_reuse
from groupinfo.planning.sharing import Sharing
from groupinfo.planning.workload import Workload

_CLOSE_ENOUGH = 1.002
"""An arena within this factor of its bound is not worth more drafts."""
_THOROUGH_TASKS = 6_000
"""A larger workload gets only the drafts with the most and the least sharing."""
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
            layouts.append(Layout(draft, place(draft.packing)))
        if min(layout.height for layout in layouts) <= layouts[0].draft.bound * _CLOSE_ENOUGH:
            break
    chosen = _polished(layouts, workload.options.effort)
    if any(link.kind == "strided" and link.parts for link in links):
        # Interleaved members reserve their whole concat at once, which calls for another order.
        draft = next(_drafts(workload, links, reuse))
        if draft.packing.floor <= chosen.height:
            strided = _polished([Layout(draft, place(draft.packing))], workload.options.effort)
            chosen = min(strided, chosen, key=lambda layout: layout.height)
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
    thorough = len(in_file) <= _THOROUGH_TASKS
    if thorough and first.in_place:
        yield Draft(workload, first.order, links, reuse, in_place_above=first.bound)
    for fewer in list(_fewer_parts(workload, links))[0 if thorough else -1 :]:
        yield Draft(workload, first.order, [link.only(fewer) for link in links], reuse)
    yield from others


def _fewer_parts(workload: Workload, links: Sequence[Link]) -> Iterator[set[Part]]:
    """Without slices, then also with only the largest member of each concat, then with none."""
    joins = [link.parts for link in links if link.kind == "join" and link.parts]
    largest = [max(parts, key=lambda part: workload.sizes[part.name]) for parts in joins]
    fixed = {part for link in links if link.kind in ("view", "beside") for part in link.parts}
    count = sum(len(link.parts) for link in links)
    for parts in (fixed.union(*joins), fixed.union(largest), fixed):
        if len(parts) < count:
            count = len(parts)
            yield parts


def _polished(layouts: list[Layout], effort: int) -> Layout:
    """The lowest layout, after the placer has spent its effort on those that could still become that."""
    best = min(layouts, key=lambda layout: layout.height)
    hopeful = [layout for layout in layouts if layout.draft.packing.floor * _CLOSE_ENOUGH < best.height]
    for draft, placement in sorted(hopeful, key=lambda layout: layout.height):
        if draft.packing.floor < best.height:
            placement = improve(draft.packing, placement, effort // len(hopeful))
            if placement.height < best.height:
                best = Layout(draft, placement)
    return best


def _with_harmless_links(layout: Layout, links: Sequence[Link], reuse: Mapping[int, Sequence[Reuse]]) -> Layout:
    """Add the concat members that the layout lacks, the largest first, halving any batch that makes the arena grow."""
    workload, order = layout.draft.workload, layout.draft.order
    held = {part for link in layout.draft.links for part in link.parts}
    concats = [link.parts for link in links if link.kind in ("join", "strided")]
    concats.sort(key=lambda parts: -sum(workload.sizes[part.name] for part in parts))
    missing = [part for parts in concats for part in parts if part not in held]
    batches = [missing] if missing else []
    for _ in range(min(_TRIALS, 1 + _TASKS_DRAFTED // (len(order) + 1))):
        if not batches:
            break
        batch = batches.pop(0)
        wanted = held.union(batch)
        draft = Draft(workload, order, [link.only(wanted) for link in links], reuse)
        if draft.packing.floor <= layout.height:
            placement = place(draft.packing)
            if placement.height > layout.height:
                placement = improve(draft.packing, placement, workload.options.effort // _TRIALS)
            if placement.height <= layout.height:
                layout, held = Layout(draft, placement), wanted
                continue
        if len(batch) > 1:
            batches += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
    return layout
