"""Everything that is found out about one model: what reports and exporters are given."""

from collections.abc import Callable, Collection

from groupinfo.graph import Model, Tensor
from groupinfo.graph.brief import Brief
from groupinfo.groups import Group, find_groups
from groupinfo.planning import Buffer, Plan, PlanOptions, plan_memory

type Progress = Callable[[str, int, int], None]
"""Told the stage of a long job, the work done in it and the work in all, which is 0 if that is unknown."""


class Tiled(Brief, frozen=True):
    """What tiling cost, and the model and plan that it started from."""

    untiled: Model
    before: Plan
    stretches: int
    macs: int
    extra_macs: int
    extra_file_bytes: int
    obstacle: str | None
    """What stands in the way of a smaller arena."""

    _unshown = ("untiled",)


class Study(Brief, frozen=True):
    model: Model
    groups: tuple[Group, ...]
    plan: Plan
    budget: int | None = None
    tiled: Tiled | None = None

    _unshown = ("groups",)

    @classmethod
    def of(
        cls, model: Model, options: PlanOptions, group_ops: Collection[str] = (), budget: int | None = None
    ) -> Study:
        groups = tuple(find_groups(model, group_ops))
        return cls(model, groups, plan_memory(model, options, groups), budget)

    @property
    def fits(self) -> bool:
        """Whether the budget, if there is one, is shown to hold."""
        return self.budget is None or (self.plan.complete and self.plan.total_bytes <= self.budget)

    @property
    def can_tile(self) -> bool:
        return self.tiled is None and self.plan.target == "tflm" and self.model.default_target == "tflm"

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
            for name in network.needed() - derived:
                if (tensor := network.tensors[name]).constant:
                    sizes[tensor.data or name] = tensor.nbytes or 0
        return sum(sizes.values())

    @property
    def copied_bytes(self) -> int:
        """What the groups' operators copy, leaving out shape arithmetic."""
        return sum(self.plan.copied_bytes[group.name] for group in self.groups if not group.shape_arithmetic)

    @property
    def peak_buffers(self) -> list[Buffer]:
        return self.buffers_at(self.plan.peak_step or 0)

    def buffers_at(self, step: int) -> list[Buffer]:
        """The buffers that are alive at a step, the largest first."""
        return sorted((b for b in self.plan.buffers if b.first <= step <= b.last), key=lambda buffer: -buffer.size)
