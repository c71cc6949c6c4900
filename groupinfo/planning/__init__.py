"""Planning one arena: an order of steps, and an offset for each tensor."""

from collections.abc import Sequence

from msgspec.structs import replace

from groupinfo.collector import collector_paused
from groupinfo.graph import Model
from groupinfo.groups import Group, find_groups
from groupinfo.planning.plan import Buffer, Kinship, Place, Plan, PlanOptions, Share, Step, Verdict
from groupinfo.planning.planner import Planner
from groupinfo.planning.targets import TARGETS, find_target
from groupinfo.planning.verifier import verify

__all__ = ["TARGETS", "Buffer", "Kinship", "Place", "Plan", "PlanOptions", "Share", "Step", "Verdict", "plan_memory"]


@collector_paused()
def plan_memory(model: Model, options: PlanOptions | None = None, groups: Sequence[Group] | None = None) -> Plan:
    """A verified plan for an inferred model. The same model and options always give the same plan."""
    options = options or PlanOptions()
    groups = find_groups(model) if groups is None else groups
    target = find_target(options.target or model.default_target)
    options = replace(options, target=target.name, align=max(options.align, target.alignment))
    inputs = next((group for group in groups if group.op is None), None)
    plan = Planner(target, options, groups).plan(model.main, inputs)
    verify(model.main, plan)
    persistent_bytes = target.persistent_bytes(model, plan.arena_bytes)
    return replace(plan, persistent_bytes=persistent_bytes, leaves_out=target.leaves_out(model))
