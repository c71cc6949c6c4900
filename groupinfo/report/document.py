"""A study as plain data: what `analyze --json` prints and `Analysis.to_dict` returns."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from msgspec.structs import asdict

from groupinfo.advice import Advice
from groupinfo.graph import Open, Shape
from groupinfo.groups import Group, Member
from groupinfo.planning import Plan, Verdict
from groupinfo.study import Study

VERSION = 1

type Record = dict[str, Any]


def document(study: Study, advice: Sequence[Advice] | None = None) -> Record:
    return {
        "version": VERSION,
        "model": _model_record(study),
        "tensors": tensor_records(study),
        "groups": [group_record(group, study.plan) for group in study.groups],
        "plan": _plan_record(study.plan) | {"steps": step_records(study)},
        "budget": budget_record(study),
        "tiling": _tiling_record(study),
        "advice": None if advice is None else [asdict(one) for one in advice],
    }


def _model_record(study: Study) -> Record:
    model = study.model
    return {
        "format": model.format,
        "inputs": list(model.main.read_inputs()),
        "outputs": list(model.main.outputs),
        "weight_bytes": study.weight_bytes,
        "assumptions": list(model.assumptions),
    }


def tensor_records(study: Study) -> list[Record]:
    records = []
    for tensor in study.tensors:
        place = study.plan.places.get(tensor.name)
        records.append(
            {
                "name": tensor.name,
                "shape": _dims(tensor.shape),
                "dtype": tensor.dtype,
                "bytes": tensor.nbytes,
                "exact": tensor.exact,
                "note": tensor.note,
                "offset": place and place.offset,
                "first_step": place and place.first,
                "last_step": place and place.last,
            }
        )
        if place and place.stride:
            records[-1]["row_bytes"], records[-1]["row_stride"] = place.stride
    return records


def _dims(shape: Shape | None) -> list[int | None] | None:
    return None if shape is None else [None if isinstance(dim, Open) else int(dim) for dim in shape]


def group_record(group: Group, plan: Plan) -> Record:
    verdicts = plan.verdicts[group.name]
    return {
        "name": group.name,
        "kind": group.kind,
        "bytes": group.nbytes,
        "exact": group.exact,
        "copied_bytes": plan.copied_bytes[group.name],
        "shape_arithmetic": group.shape_arithmetic,
        "members": [_member_record(member, verdicts[member.position]) for member in group.members],
    }


def _member_record(member: Member, verdict: Verdict) -> Record:
    return {
        "name": member.tensor.name,
        "bytes": member.tensor.nbytes,
        "exact": member.tensor.exact,
        "input": member.input and member.input.name,
        "input_bytes": member.input and member.input.nbytes,
        "zero_copy": verdict.zero_copy,
        "reason": verdict.reason,
    }


def _plan_record(plan: Plan) -> Record:
    return {
        "target": plan.target,
        "overlap": plan.options.overlap,
        "keep_order": plan.options.keep_order,
        "keep_inputs": plan.options.keep_inputs,
        "align": plan.options.align,
        "complete": plan.complete,
        "note": plan.unknown,
        "arena_bytes": plan.arena_bytes,
        "lower_bound_bytes": plan.lower_bound_bytes,
        "persistent_bytes": plan.persistent_bytes,
        "total_bytes": plan.total_bytes,
        "greedy_bytes": plan.greedy_bytes,
        "no_reuse_bytes": plan.no_reuse_bytes,
        "peak_step": plan.peak_step,
    }


def step_records(study: Study) -> list[Record]:
    return _steps(study.plan, {tensor.name for tensor in study.tensors})


def _steps(plan: Plan, listed: Collection[str]) -> list[Record]:
    records = []
    for step in plan.steps:
        op = step.op
        record: Record = {
            "name": op.name,
            "op": op.type,
            "inputs": [name for name in op.reads if name in listed],
            "outputs": [name for name in op.writes if name in listed],
            "live_bytes": step.live_bytes,
        }
        if op.calls:
            bodies = (plan.bodies.get((op.name, index)) for index in range(len(op.calls)))
            record["bodies"] = [body and _steps(body, listed) for body in bodies]
        records.append(record)
    return records


def _tiling_record(study: Study) -> Record | None:
    if not (tiled := study.tiled):
        return None
    return {
        "stretches": tiled.stretches,
        "before_bytes": tiled.before.total_bytes,
        "after_bytes": study.plan.total_bytes,
        "macs": tiled.macs,
        "extra_macs": tiled.extra_macs,
        "extra_file_bytes": tiled.extra_file_bytes,
        "obstacle": tiled.obstacle,
    }


def budget_record(study: Study) -> Record | None:
    if study.budget is None:
        return None
    return {"bytes": study.budget, "fits": study.fits, "excess_bytes": max(0, study.plan.total_bytes - study.budget)}


def to_json(record: Record) -> str:
    """JSON with one tensor, group or step to a line: good for grep and diff, and far quicker than `indent`."""
    return "".join(_pieces(record, "\n")) + "\n"


def _pieces(value: object, newline: str) -> Iterator[str]:
    inner = newline + "  "
    if isinstance(value, dict) and value:
        for index, (key, item) in enumerate(value.items()):
            yield f"{',' if index else '{'}{inner}{json.dumps(key)}: "
            yield from _pieces(item, inner)
        yield newline + "}"
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield f"[{inner}{f',{inner}'.join(map(json.dumps, value))}{newline}]"
    else:
        yield json.dumps(value)
