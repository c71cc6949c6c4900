"""Replaying a plan to prove that no step damages bytes that are still needed.

On purpose this shares nothing with the planner. It reads the finished `Plan`, the graph and the facts about operators,
and works every overlap out again from first principles.
"""

from collections.abc import Iterator

from groupinfo.graph import Network
from groupinfo.planning.plan import Plan
from groupinfo.planning.verifier.replay import Replay
from groupinfo.planning.verifier.schedule import check_order, check_places


def verify(network: Network, plan: Plan) -> None:
    """Raise `UnsafePlanError` unless the plan is safe for its target and options."""
    for part, own_plan in _parts(network, plan):
        check_order(part, own_plan)
        check_places(part, own_plan.steps, plan)
        Replay(part, own_plan).run()


def _parts(network: Network, plan: Plan) -> Iterator[tuple[Network, Plan]]:
    """The network and every body in it, each with its plan."""
    yield network, plan
    for step in plan.steps:
        for position, call in enumerate(step.op.calls):
            if call.body:
                yield from _parts(call.body, plan.bodies[step.op.name, position])
