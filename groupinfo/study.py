"""Everything that is found out about one model: what reports and exporters are given."""

from collections.abc import Collection
from dataclasses import dataclass, field

from groupinfo.graph import Model, Tensor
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

    @property
    def tensors(self) -> list[Tensor]:
        """Every tensor that is not constant, and any constant that the target computes in the arena."""
        places = self.plan.places
        return [tensor for name, tensor in self.model.all_tensors().items() if not tensor.constant or name in places]

    @property
    def weight_bytes(self) -> int:
        """The constants as the model stores or fills them, each once. What is computed from them is not added."""
        sizes = {}
        for network in self.model.main.walk():
            derived = {name for op in network.ops if op.kind != "fill" for name in op.writes}.union(network.inputs)
            for name in {name for op in network.ops for name in op.reads}.union(network.outputs) - derived:
                if (tensor := network.tensors[name]).constant:
                    sizes[tensor.data or name] = tensor.nbytes or 0
        return sum(sizes.values())
