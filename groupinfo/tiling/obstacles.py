"""Saying what keeps a tiled model from being smaller."""

from groupinfo.graph import Network
from groupinfo.planning import Plan
from groupinfo.tiling.survey import Survey

_CLOSE = 0.85
"""What takes this share of the head is what limits it."""


def obstacle(survey: Survey, plan: Plan, budget: int | None) -> str:
    head, network = plan.arena_bytes, survey.network
    if budget is not None and survey.tail >= budget:
        return f"the tail alone takes {survey.tail:,} bytes, and strips only add to it"
    limits = [
        (survey.carried[0], f"{_ends('input', network.inputs)} whole at the start"),
        (survey.carried[-1], _at_the_end(network, plan)),
        *(
            (load, f"{op.name} cannot run in strips, as {survey.refusals[op.name]}")
            for op, load in zip(survey.ops, survey.loads)
            if op.name in survey.refusals
        ),
    ]
    size, cause = max(limits, key=lambda limit: limit[0])
    if size >= _CLOSE * head or (budget is not None and size + survey.tail > budget):
        return f"{cause} ({size:,} bytes alive, beside a tail of at least {survey.tail:,})"
    peak = plan.steps[plan.peak_step or 0].op.name
    return f"thinner strips around {peak} would cost more in tail and arithmetic than they save"


def _ends(word: str, names: tuple[str, ...]) -> str:
    return f"the {word} {names[0]} is" if len(names) == 1 else f"the {word}s are"


def _at_the_end(network: Network, plan: Plan) -> str:
    if plan.options.keep_inputs:
        return "with --keep-inputs, the inputs and outputs are whole at the end"
    return f"{_ends('output', network.outputs)} whole at the end"
