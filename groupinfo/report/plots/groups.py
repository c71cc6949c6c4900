"""The largest groups as bars of their members, each over a thin bar of the member inputs."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from matplotlib.axes import Axes

from groupinfo.groups import Group, Member
from groupinfo.planning import Plan
from groupinfo.report import palette
from groupinfo.report.palette import Paint
from groupinfo.report.plots import frame, shapes
from groupinfo.report.plots.lettering import NAME, Label, Lettering, Spot
from groupinfo.report.plots.view import View
from groupinfo.report.terms import plan_flags
from groupinfo.report.wording import brief, count, size, tensor_size
from groupinfo.units import format_size

_MOST_ROWS, _ROW_POINTS = 12, 32
_MOST_LABELS = 100
"""In one row."""

# Down one row, which is 1 high.
_TITLE, _BAR, _INPUTS = (0.0, 0.36), (0.36, 0.72), (0.76, 0.88)

_OTHER = Paint("#ffffff", palette.COPIED.edge)
_KEY = {
    "zero-copy member": palette.ZERO_COPY,
    "copied member": palette.COPIED,
    "constants, graph inputs, padding": _OTHER,
    "member input": palette.STRONG,
}


class _Row(NamedTuple):
    name: str
    facts: Sequence[str]
    """Longest first."""
    group: Group
    members: Sequence[Member]
    nbytes: int


def inches(view: View) -> tuple[float, float]:
    return 10, 1.3 + 0.58 * min(_MOST_ROWS, max(1, len(_rows(view))))


def draw(view: View, ax: Axes) -> None:
    plan, every = view.study.plan, _rows(view)
    rows = every[: max(1, min(_MOST_ROWS, int(frame.plot_height(ax) / _ROW_POINTS)))]
    bars = [list(_bars(row, top, plan)) for top, row in enumerate(rows)]
    widest = max([1, *(spot.right for row in bars for spot, _, _ in row)])

    frame.bare(ax, "bottom")
    frame.in_bytes(ax.xaxis, widest * 1.02, frame.points(ax)[0])
    ax.set(xlim=(-widest * 0.002, widest * 1.02), ylim=(max(1, len(rows)) + 0.05, -0.1), yticks=[], axisbelow=True)
    ax.grid(axis="x", color="#eef0f3", linewidth=0.8)
    shapes.fill(ax, ((shapes.box(*spot[:4]), paint) for row in bars for spot, paint, _ in row))

    labels = []
    for top, row in enumerate(rows):
        spot = Spot(-widest, top + _TITLE[0], widest * 2, top + _TITLE[1], "left")
        labels.append(Label([f"{NAME}   {facts}" for facts in row.facts], [spot], row.name, frame.SMALL))
    wide = (label for row in bars for spot, _, label in row if spot.right - spot.left > widest / _MOST_LABELS)
    Lettering(ax, [*labels, *filter(None, wide)])
    used = {paint for row in bars for _, paint, _ in row}
    key = {words: paint for words, paint in _KEY.items() if paint in used}
    claim, note = _captions(view, len(rows), len(every))
    frame.heading(ax, view, claim, [note], key)


def _rows(view: View) -> list[_Row]:
    plan = view.study.plan
    if group := view.group:
        verdicts = plan.verdicts[group.name]
        return [
            _Row(m.tensor.name, _facts(tensor_size(m.tensor), verdicts[m.position].reason), group, [m], 0)
            for m in group.members
        ]
    return [
        _Row(
            group.name,
            _facts(size(group.nbytes, group.exact), _copying(group, plan)),
            group,
            group.members,
            group.nbytes or 0,
        )
        for group in view.groups()
    ]


def _facts(amount: str, more: str | None) -> list[str]:
    return [f"{amount} · {more or 'zero-copy'}", amount]


def _copying(group: Group, plan: Plan) -> str:
    members = count(len(group.members), "member")
    if copied := plan.copied_bytes[group.name]:
        return f"{members} · {'all' if copied == group.nbytes else format_size(copied)} copied"
    return members


def _bars(row: _Row, top: int, plan: Plan) -> Iterator[tuple[Spot, Paint, Label | None]]:
    def spots(sizes: list[int], heights: tuple[float, float]) -> list[Spot]:
        ends = accumulate(sizes, initial=0)
        return [Spot(left, top + heights[0], right, top + heights[1]) for left, right in pairwise(ends)]

    sizes = [member.tensor.nbytes or 0 for member in row.members]
    *places, rest = spots([*sizes, row.nbytes - sum(sizes)], _BAR)
    for member, spot in zip(row.members, places):
        if spot.right > spot.left:
            paint = palette.ZERO_COPY if plan.verdicts[row.group.name][member.position].zero_copy else palette.COPIED
            amount, name = tensor_size(member.tensor), member.tensor.name
            wordings = [amount] if name == row.name else [f"{NAME}  {amount}", amount]
            yield spot, paint, Label(wordings, [spot], name, backdrop=paint.hatch and paint.fill)
    if rest.right > rest.left:
        yield rest, _OTHER, None
    for spot in spots([member.input.nbytes for member in row.members if member.input and member.input.nbytes], _INPUTS):
        yield spot, palette.STRONG, None


def _captions(view: View, shown: int, rows: int) -> tuple[str, str]:
    plan = view.study.plan
    target = plan_flags(plan)
    if group := view.group:
        facts = [brief(group.name, 60), size(group.nbytes, group.exact), _copying(group, plan), target]
        if shown < rows:
            facts.append(f"the first {shown} are shown")
        return "the members of one group", " · ".join(facts)
    groups = [group for group in view.groups() if group.result]
    where = f" in steps {view.steps[0]} to {view.steps[-1]}" if view.zoomed else ""
    notes = [target]
    if shown < len(groups):
        notes.append(f"the {shown} largest are shown")
    if arithmetic := sum(group.shape_arithmetic for group in view.study.groups):
        notes.append(f"left out: {count(arithmetic, 'group')} of shape arithmetic")
    if not groups:
        return f"no group gathers data{where}", " · ".join(notes)
    copied = sum(plan.copied_bytes[group.name] for group in groups)
    if any(group.nbytes is None for group in groups):
        amount = f"at least {format_size(copied)}"
    else:
        amount = format_size(copied) if copied else "nothing"
    return f"{count(len(groups), 'group')}{where}, {amount} copied", " · ".join(notes)
