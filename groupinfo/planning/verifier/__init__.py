"""Replaying a plan to prove that no step damages bytes that are still needed.

On purpose this shares nothing with the planner. It reads the finished `Plan`, the graph and the facts about operators,
and works every overlap out again from first principles.
"""

from groupinfo.graph import Network
from groupinfo.planning.plan import Plan
from groupinfo.planning.verifier.replay import Replay
from groupinfo.planning.verifier.schedule import check_order, check_places


def verify(network: Network, plan: Plan, is_body: bool = False) -> None:
    """Raise `UnsafePlanError` unless the plan is safe for its target and options."""
    check_order(network, plan)
    check_places(network, plan, is_body)
    Replay(network, plan).run()
    for step in plan.steps:
        for position, call in enumerate(step.op.calls):
            if call.body:
                verify(call.body, plan.bodies[step.op.name, position], is_body=True)
