"""One group's neighbourhood in the network: member inputs, members, the result, and what reads it."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from groupinfo.graph import Tensor
from groupinfo.groups import Group
from groupinfo.report import palette
from groupinfo.report.group_rows import kind_name
from groupinfo.report.palette import Paint
from groupinfo.report.plots import frame, shapes
from groupinfo.report.plots.lettering import NAME, Label, Lettering, Spot
from groupinfo.report.plots.view import View
from groupinfo.report.terms import plan_flags
from groupinfo.report.wording import brief, size, tensor_size, type_and_shape
from groupinfo.study import Study

_MOST_BOXES, _MOST_REASONS = 8, 3

# A column is 1 wide and a row 1 high.
_BOX_WIDTH, _BOX_HEIGHT, _TAB = 0.82, 0.8, 0.07

_MORE = Paint("#ffffff", palette.RULE)
_TINTS = {
    palette.ZERO_COPY: palette.ZERO_COPY._replace(fill=palette.family_paint(0, reserved=True).fill),
    palette.COPIED: palette.COPIED._replace(hatch=None),
}
"""A member's text is on a pale ground, beside a tab in the full paint."""
_KEY = {"zero-copy": palette.ZERO_COPY, "copied": palette.COPIED, "outside the group": palette.QUIET}


class _Box(NamedTuple):
    name: str
    wordings: Sequence[str]
    paint: Paint
    sources: Sequence[str] = ()
    """The boxes in the column before that lead here."""


def inches(view: View) -> tuple[float, float]:
    group = _subject(view)
    return 10, 1.7 + 0.72 * max(map(len, _columns(view.study, group).values()), default=1)


def draw(view: View, ax: Axes) -> None:
    study, group = view.study, _subject(view)
    columns = _columns(study, group)
    rows = max(map(len, columns.values()), default=1)
    frame.bare(ax)
    margin = (1 - _BOX_WIDTH) / 2 - 0.005
    ax.set(xlim=(margin - 0.5, max(2, len(columns)) - 0.5 - margin), ylim=(rows - 0.5, -0.95), xticks=[], yticks=[])

    labels, fills, before = [], [], dict[str, tuple[float, Paint]]()
    for x, (title, boxes) in enumerate(columns.items()):
        labels.append(Label([title], [Spot(x - 0.5, -0.95, x + 0.5, -0.5)], size=frame.SMALL, colour=palette.MUTED))
        here = {}
        for row, box in enumerate(boxes):
            y = row + (rows - len(boxes)) / 2
            here[box.name] = y, box.paint
            spot = Spot(x - _BOX_WIDTH / 2, y - _BOX_HEIGHT / 2, x + _BOX_WIDTH / 2, y + _BOX_HEIGHT / 2)
            tab = spot.left + _TAB * (box.paint in _TINTS)
            fills.append((shapes.box(*spot[:4]), _TINTS.get(box.paint, box.paint)))
            fills.append((shapes.box(spot.left, spot.bottom, tab, spot.top), box.paint))
            labels.append(Label(box.wordings, [spot._replace(left=tab)], box.name, 7.5))
            sources = sorted({before[name] for name in box.sources if name in before}, key=lambda source: source[0])
            for index, (height, paint) in enumerate(sources):
                landing = y + _BOX_HEIGHT * ((index + 1) / (len(sources) + 1) - 0.5)
                style = paint if title == "result" else palette.STRONG
                _arrow(ax, (x - 1 + _BOX_WIDTH / 2, height), (spot.left, landing), style)
        before = here
    shapes.fill(ax, sorted(fills, key=lambda fill: fill[1] in _TINTS), edge=0.8)
    Lettering(ax, labels)
    key = {words: paint for words, paint in _KEY.items() if paint in {paint for _, paint in fills}}
    frame.heading(ax, view, "around one group", _notes(study, group), key)


def _subject(view: View) -> Group:
    """The group that was asked for, or else the largest in view."""
    return view.group or next(iter(view.groups()), view.study.groups[-1])


def _columns(study: Study, group: Group) -> dict[str, list[_Box]]:
    networks = list(study.model.main.walk())
    producers = {name: op for network in networks for name, op in network.producers().items()}
    tensors, verdicts = study.model.all_tensors(), study.plan.verdicts[group.name]

    def box(tensor: Tensor, paint: Paint = palette.QUIET, sources: Sequence[str] = ()) -> _Box:
        unwritten = "constant" if tensor.constant else "input"
        origin = producers[tensor.name].type if tensor.name in producers else unwritten
        amount = tensor_size(tensor)
        both = f"{NAME}\n{brief(origin, 22)} · {amount}"
        wordings = [f"{both}\n{type_and_shape(tensor)}", both, f"{NAME}\n{amount}", NAME, amount]
        return _Box(tensor.name, wordings, paint, sources)

    members: dict[str, _Box] = {}
    for member in group.members:
        paint = palette.ZERO_COPY if verdicts[member.position].zero_copy else palette.COPIED
        members.setdefault(member.tensor.name, box(member.tensor, paint, [member.input.name] if member.input else []))
    for name in group.op.inputs if group.op and group.kind == "concat" else ():
        if name and name not in members:
            members[name] = box(tensors[name])
    shown = _capped(list(members.values()))
    inputs = dict.fromkeys(name for each in shown for name in each.sources)
    columns = {"member inputs": [box(tensors[name]) for name in inputs], "members": shown}

    ends = set(members)
    if group.result:
        paint = palette.COPIED if not any(v.zero_copy for v in verdicts.values()) else palette.ZERO_COPY
        columns["result"], ends = [box(group.result, paint, [each.name for each in shown])], {group.name}
    readers = [op for network in networks for op in network.ops if op.writes and not ends.isdisjoint(op.reads)]
    columns["readers"] = _capped([box(tensors[op.writes[0]], sources=op.reads) for op in readers])
    return {title: boxes for title, boxes in columns.items() if boxes}


def _capped(boxes: list[_Box]) -> list[_Box]:
    if len(boxes) <= _MOST_BOXES:
        return boxes
    kept, rest = boxes[: _MOST_BOXES - 1], boxes[_MOST_BOXES - 1 :]
    return [*kept, _Box("", [f"{len(rest):,} more"], _MORE)]


def _arrow(ax: Axes, start: tuple[float, float], end: tuple[float, float], paint: Paint) -> None:
    middle = (start[0] + end[0]) / 2
    straight = end[0] - 0.04, end[1]
    path = Path(
        [start, (middle, start[1]), (middle - 0.04, end[1]), straight, end],
        [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO],
    )
    ax.add_patch(FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=7, color=paint.edge, linewidth=0.9))


def _notes(study: Study, group: Group) -> list[str]:
    verdicts = study.plan.verdicts[group.name].values()
    reasons = list(dict.fromkeys(verdict.reason for verdict in verdicts if verdict.reason))
    facts = brief(group.name, 60), kind_name(group.kind), size(group.nbytes, group.exact), plan_flags(study.plan)
    return [" · ".join(facts), *reasons[:_MOST_REASONS]]
