"""Everything about one tensor, operator or group."""

from collections.abc import Iterator, Sequence

from groupinfo.graph import Op, Role, Tensor
from groupinfo.groups import Group
from groupinfo.planning import Kinship, Place, Plan
from groupinfo.report.group_rows import copying, kind_name, show_groups
from groupinfo.report.lookup import whole_name
from groupinfo.report.screen import Cell, Name, Screen
from groupinfo.report.terms import planned_size
from groupinfo.report.wording import brief, count, operator, precise_size, tensor_size, type_and_shape
from groupinfo.study import Study

_ROWS = 24
_MENTIONS = 8


def explain(study: Study, name: str) -> Screen:
    return _Explainer(study).explain(name)


class _Explainer:
    def __init__(self, study: Study) -> None:
        self._study, self._plan, self._screen = study, study.plan, Screen()
        self._tensors = study.model.all_tensors()
        self._ops = {op.name: op for network in study.model.main.walk() for op in network.ops}
        self._groups = {group.name: group for group in study.groups}
        self._steps = {step.op.name: index for index, step in enumerate(study.plan.steps)}
        self._inner_steps = {name: self._steps[caller] for caller, name in _inside_bodies(study.plan)}

    def explain(self, name: str) -> Screen:
        known = {**self._tensors, **self._ops, **self._groups}
        name = whole_name(self._study, "tensor, group or operator", name, known)
        op = self._ops.get(name)
        if name in self._tensors:
            self._show_tensor(self._tensors[name])
        elif op and len(op.writes) == 1:
            self._show_tensor(self._tensors[op.writes[0]])
        elif op:
            self._screen.title(op.name)
            self._show_operator(op, "Operator")
        else:
            self._screen.title(name)
            self._show_group(self._groups[name])
        return self._screen

    def _show_tensor(self, tensor: Tensor) -> None:
        screen, main = self._screen, self._study.model.main
        screen.title(tensor.name)
        roles = [role for role, names in (("input", main.inputs), ("output", main.outputs)) if tensor.name in names]
        screen.say("Tensor", type_and_shape(tensor) + "".join(f", an {role} of the model" for role in roles))
        if tensor.nbytes is None:
            screen.say("Size", "unknown", "yellow")
        else:
            screen.say("Size", ("" if tensor.exact else "at most ") + precise_size(tensor.nbytes))
        if tensor.note:
            screen.say("", tensor.note)
        if place := self._plan.places.get(tensor.name):
            self._show_place(tensor, place)
        else:
            screen.say("Place", f"not in the arena: {_why_no_place(tensor)}")
        self._show_memberships(tensor)
        if producer := next((op for op in self._ops.values() if tensor.name in op.writes), None):
            screen.gap()
            self._show_operator(producer, "Writer")
        self._show_readers(tensor)
        if group := self._groups.get(tensor.name):
            screen.gap()
            self._show_group(group)

    def _show_place(self, tensor: Tensor, place: Place) -> None:
        screen, peak = self._screen, self._plan.peak_step
        if peak is not None:
            span = f"step {place.first}" if place.first == place.last else f"steps {place.first} to {place.last}"
            relation = "includes" if place.first <= peak <= place.last else "misses"
            screen.say("Lifetime", f"{span}, which {relation} the peak at step {peak}")
        if place.stride:
            row, stride = place.stride
            screen.say("Place", f"offset {place.offset:,}, in rows of {row:,} bytes that start {stride:,} apart")
        else:
            screen.say("Place", f"offset {place.offset:,}, up to {place.offset + (tensor.footprint or 0):,}")
        if place.shares:
            screen.say("", f"{place.shares.how} {place.shares.host}")
        guests = [
            f"{brief(name)} is {other.shares.how} it"
            for name, other in self._plan.places.items()
            if other.shares and other.shares.host == tensor.name and other.shares.how is not Kinship.MEMBER
        ]
        for guest in guests[:_MENTIONS]:
            screen.say("", guest)

    def _show_memberships(self, tensor: Tensor) -> None:
        found = [(g, m) for g in self._study.groups for m in g.members if m.tensor.name == tensor.name]
        for index, (group, member) in enumerate(found[:_MENTIONS]):
            verdict = self._plan.verdicts[group.name][member.position]
            how = "it is written straight to its place in the group" if group.op else "the caller puts it in its place"
            said = f"zero-copy: {how}" if verdict.zero_copy else verdict.reason
            self._screen.say("" if index else "Member", f"of {brief(group.name)}, at position {member.position}")
            self._screen.say("", said or "copied", "green" if verdict.zero_copy else "yellow")
        if len(found) > _MENTIONS:
            self._screen.say("", f"and {count(len(found) - _MENTIONS, 'more time')}: --table members")

    def _show_operator(self, op: Op, label: str) -> None:
        self._screen.say(label, operator(op, 68 - min(len(op.type), 40)))
        if (step := self._steps.get(op.name)) is not None:
            alive = planned_size(self._plan, self._plan.steps[step].live_bytes)
            self._screen.say(
                "", f"step {step}, with {alive} alive{': the peak' if step == self._plan.peak_step else ''}"
            )
        else:
            self._screen.say("", self._when(op))
        for index, call in enumerate(op.calls[:_MENTIONS]):
            if body := self._plan.bodies.get((op.name, index)):
                needs = f"{count(len(body.steps), 'step')} in {planned_size(body, body.arena_bytes)}"
                self._screen.say("", f"runs {brief(call.function)}: {needs}")
        operands = [("constant" if self._tensors[name].constant else "reads", name) for name in op.reads]
        results = [("writes", name) for name in op.writes if label == "Operator" or len(op.writes) > 1]
        rows: list[Sequence[Cell]] = [
            [verb, Name(name), type_and_shape(self._tensors[name]), tensor_size(self._tensors[name])]
            for verb, name in operands[:_ROWS] + results[:_ROWS]
        ]
        self._screen.table("<<<>", rows)
        if hidden := len(operands) + len(results) - len(rows):
            self._screen.note(f"and {hidden:,} more: --table steps")

    def _show_readers(self, tensor: Tensor) -> None:
        readers = [op for op in self._ops.values() if tensor.name in op.reads]
        readers.sort(key=lambda op: self._steps.get(op.name, self._inner_steps.get(op.name, -1)))
        self._screen.gap()
        self._screen.say("Readers", f"{len(readers):,}" if readers else "none")
        self._screen.table("<<<", [[self._when(op), Name(op.name), brief(op.type, 28)] for op in readers[:_ROWS]])
        if len(readers) > _ROWS:
            self._screen.note(f"and {len(readers) - _ROWS:,} more: --table steps")

    def _show_group(self, group: Group) -> None:
        copied = copying([group], self._plan)
        self._screen.say("Group", f"{kind_name(group.kind)}, {count(len(group.members), 'member')}; {copied}")
        show_groups(self._screen, [group], self._plan, _ROWS)

    def _when(self, op: Op) -> str:
        if op.name in self._steps:
            return f"step {self._steps[op.name]}"
        return f"inside step {self._inner_steps[op.name]}" if op.name in self._inner_steps else "before the run"


def _inside_bodies(plan: Plan) -> Iterator[tuple[str, str]]:
    """Each operator inside a branch or a loop, after the name of this plan's operator that holds it."""
    for (caller, _), body in plan.bodies.items():
        yield from ((caller, step.op.name) for step in body.steps)
        yield from ((caller, name) for _, name in _inside_bodies(body))


def _why_no_place(tensor: Tensor) -> str:
    if tensor.role is not Role.ACTIVATION:
        return "it is a constant" if tensor.constant else "it is state, which is kept between runs"
    if tensor.footprint is None:
        return "its size is unknown"
    return "its value follows from shapes alone" if tensor.data else "nothing reads it"
