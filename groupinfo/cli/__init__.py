"""A first `analyze --json`."""

import json

import click

from groupinfo.groups import find_groups
from groupinfo.inference import Bindings, infer
from groupinfo.readers import read


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("path")
@click.option("--json", "as_json", is_flag=True)
@click.option("--shape", multiple=True)
def analyze(path: str, as_json: bool, shape: tuple[str, ...]) -> None:
    model = infer(read(path), Bindings({k: json.loads(v) for k, _, v in (s.rpartition("=") for s in shape)}))
    tensors = [
        {"name": t.name, "shape": t.shape, "dtype": t.dtype, "bytes": t.nbytes, "exact": t.exact, "note": t.note}
        for t in model.all_tensors().values()
        if not t.constant
    ]
    groups = [
        {
            "name": g.name,
            "kind": g.kind,
            "bytes": g.nbytes,
            "members": [{"name": m.tensor.name, "bytes": m.tensor.nbytes} for m in g.members],
        }
        for g in find_groups(model)
    ]
    click.echo(json.dumps({"model": {"inputs": model.main.read_inputs()}, "tensors": tensors, "groups": groups}))
