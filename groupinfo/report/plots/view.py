"""Which part of a study a picture shows."""

from msgspec import Struct

from groupinfo.errors import UsageError
from groupinfo.groups import Group
from groupinfo.report.lookup import find_group
from groupinfo.study import Study

type StepRange = tuple[int | None, int | None]

_STEPS_AROUND_GROUP = 2


class View(Struct, frozen=True):
    study: Study
    steps: range
    """Never empty: a model with no steps still holds its inputs during step 0."""
    group: Group | None

    @classmethod
    def of(cls, study: Study, steps: StepRange | None, group: str | None) -> View:
        if steps is not None and not (isinstance(steps, tuple | list) and len(steps) == 2):
            raise UsageError(f"give the steps as the first and the last, as in (10, 40) or (10, None); got {steps!r}")
        chosen = None if group is None else find_group(study, group)
        end = max(len(study.plan.steps), 1) - 1
        first, last = steps or (_steps_around(chosen, study) if chosen else (None, None))
        first, last = first or 0, end if last is None else last
        if not 0 <= first <= min(last, end):
            raise UsageError(f"there are no steps from {first} to {last}; this plan has steps 0 to {end}")
        return cls(study, range(first, min(last, end) + 1), chosen)

    @property
    def zoomed(self) -> bool:
        return len(self.steps) < len(self.study.plan.steps)

    @property
    def live_bytes(self) -> list[int]:
        plan = self.study.plan
        return [plan.steps[index].live_bytes for index in self.steps] if plan.steps else [plan.arena_bytes]

    @property
    def peak(self) -> int:
        """The fullest step in view."""
        live = self.live_bytes
        return self.steps[live.index(max(live))]

    def shows(self, first: int, last: int) -> bool:
        return first < self.steps.stop and last >= self.steps.start

    def groups(self) -> list[Group]:
        """The groups in view that hold data, largest first. `group_input` comes last, as it is never copied."""
        places = self.study.plan.places

        def in_view(group: Group) -> bool:
            names = [group.name] if group.result else [member.tensor.name for member in group.members]
            return any(name in places and self.shows(places[name].first, places[name].first) for name in names)

        groups = [g for g in self.study.groups if not g.shape_arithmetic and (not self.zoomed or in_view(g))]
        return sorted(groups, key=lambda group: (group.result is None, -(group.nbytes or 0)))


def _steps_around(group: Group, study: Study) -> StepRange:
    names = (group.name, *(member.tensor.name for member in group.members))
    places = [study.plan.places[name] for name in names if name in study.plan.places]
    if not places:
        return None, None
    first, last = min(place.first for place in places), max(place.last for place in places)
    return max(0, first - _STEPS_AROUND_GROUP), last + _STEPS_AROUND_GROUP
