"""Everything that is found out about one model: what reports and exporters are given."""

from collections.abc import Collection
from dataclasses import dataclass, field

from groupinfo.graph import Model
from groupinfo.groups import Group, find_groups
from groupinfo.planning import Plan, PlanOptions, plan_memory


@dataclass(frozen=True, slots=True)
class Study:
    model: Model
    groups: tuple[Group, ...] = field(repr=False)
    plan: Plan
    budget: int | None = None

    @classmethod
    def of(
        cls, model: Model, options: PlanOptions, group_ops: Collection[str] = (), budget: int | None = None
    ) -> "Study":
        groups = tuple(find_groups(model, group_ops))
        return cls(model, groups, plan_memory(model, options, groups), budget)

    @property
    def fits(self) -> bool:
        """Whether the budget, if there is one, is shown to hold."""
        return self.budget is None or (self.plan.complete and self.plan.total_bytes <= self.budget)
