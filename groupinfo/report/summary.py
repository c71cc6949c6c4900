"""The one screen that `analyze` prints."""

from collections import Counter
from collections.abc import Sequence

from groupinfo.advice import Advice
from groupinfo.graph import Op
from groupinfo.groups import Group
from groupinfo.planning import Buffer, Plan
from groupinfo.report import memory
from groupinfo.report.group_rows import copying, kind_name, outsiders, show_groups
from groupinfo.report.screen import Cell, Name, Screen
from groupinfo.report.terms import planned_size
from groupinfo.report.wording import brief, count, model_name, operator, type_and_shape
from groupinfo.study import Study
from groupinfo.units import format_size

_PEAK_BUFFERS = 3
_GROUP_ROWS = 12
_MEMBERS = 4
_NARROWEST_OPERATOR = 24


def summary(study: Study, advice: Sequence[Advice] | None = None) -> Screen:
    screen = Screen()
    _show_model(screen, study)
    screen.gap()
    memory.show_total(screen, study)
    memory.show_ladder(screen, study)
    memory.show_unknown(screen, study)
    memory.show_limits(screen, study)
    memory.show_tiling(screen, study)
    _show_peak(screen, study)
    _show_largest_groups(screen, study)
    screen.gap()
    memory.show_budget(screen, study)
    memory.show_advice(screen, study, advice)
    return screen


def _show_model(screen: Screen, study: Study) -> None:
    model = study.model
    counts = f"{count(len(study.plan.steps), 'step')}, {count(len(study.tensors), 'tensor')}"
    screen.title(f"{brief(model_name(model))}: {model.format}, {counts}, {format_size(study.weight_bytes)} of weights")
    for label, names in (("Input", model.main.read_inputs()), ("Output", model.main.outputs)):
        if names:
            rest = f", and {len(names) - 1:,} more" if len(names) > 1 else ""
            described = f" {type_and_shape(model.main.tensors[names[0]])}{rest}"
            screen.say(label + "s" * bool(rest), brief(names[0], max(24, 70 - len(described))) + described)
    memory.show_assumptions(screen, study)


def _show_peak(screen: Screen, study: Study) -> None:
    plan, peak, buffers = study.plan, study.plan.peak_step, study.peak_buffers
    if peak is None or not buffers:
        return
    op = plan.steps[peak].op
    lead = f"{planned_size(plan, plan.steps[peak].live_bytes)} at step {peak}: "
    screen.gap()
    room = 68 - len(lead) - len(op.type)
    # Sooner than cut the name to shreds, let the type go to the next line.
    screen.say("Peak", lead + operator(op, room if room >= _NARROWEST_OPERATOR else max(20, 71 - len(lead))))

    shown = buffers if len(buffers) <= _PEAK_BUFFERS + 1 else buffers[:_PEAK_BUFFERS]
    rows: list[Sequence[Cell]] = [
        [Name(_owner(buffer, plan)), format_size(buffer.size), _role(buffer, op, study)] for buffer in shown
    ]
    if others := buffers[len(shown) :]:
        rows.append([f"and {count(len(others), 'more buffer')}", format_size(sum(b.size for b in others)), ""])
    screen.table("<><", rows)


def _owner(buffer: Buffer, plan: Plan) -> str:
    """The first member that is interleaved reserves its whole concat, and the buffer's size is the concat's."""
    name = buffer.name
    while buffer.kind == "tensor" and (place := plan.places[name]).stride and place.shares:
        name = place.shares.host
    return name


def _role(buffer: Buffer, op: Op, study: Study) -> str:
    """Why a buffer is alive while an operator runs."""
    plan, main = study.plan, study.model.main
    if buffer.kind != "tensor":
        return "scratch" if buffer.kind == "scratch" else "its branch or loop"
    if buffer.name in op.writes:
        return "written here"
    # By address, as an operand may be a view of the buffer or a concat that holds it.
    read = ((plan.places[name].offset, main.tensors[name].footprint or 0) for name in op.reads if name in plan.places)
    if any(start < buffer.offset + buffer.size and buffer.offset < start + size for start, size in read):
        return "read here"
    if buffer.name in main.outputs:
        return "an output, kept"
    # A member's buffer ends where its concat's begins, and a viewed one outlives its own readers.
    return f"waits until step {max(buffer.last, plan.places[_owner(buffer, plan)].last)}"


def _show_largest_groups(screen: Screen, study: Study) -> None:
    groups = [group for group in study.groups if not group.shape_arithmetic and (group.op or group.members)]
    kinds = Counter(group.kind for group in groups if group.op)
    listing = ", ".join(f"{number:,} {kind_name(kind)}" for kind, number in kinds.items())
    screen.gap()
    if kinds:
        inputs = " and the inputs" * (len(groups) > kinds.total())
        screen.say("Groups", f"{listing}{inputs}; {copying(groups, study.plan)}")
    else:
        screen.say("Groups", "only the inputs" if groups else "none")
    # Tiling and a failed budget have more to say, and it is still one screen.
    room = _GROUP_ROWS // 2 if study.tiled or not study.fits else _GROUP_ROWS
    shown = _fitting(sorted(groups, key=lambda group: (group.op is None, -(group.nbytes or 0))), room)
    show_groups(screen, shown, study.plan, _MEMBERS)
    if len(shown) < len(groups):
        screen.note(f"and {count(len(groups) - len(shown), 'more group')}: --table groups, --table members")
    if folded := sum(group.shape_arithmetic for group in study.groups):
        screen.note(f"and {count(folded, 'concat')} of shape arithmetic only")


def _fitting(groups: Sequence[Group], room: int) -> list[Group]:
    shown, rows = [], 0
    for group in groups:
        rows += 1 + min(len(group.members), _MEMBERS) + bool(outsiders(group))
        if rows > room:
            break
        shown.append(group)
    return shown
