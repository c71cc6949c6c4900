"""The commands. Each imports its machinery when it runs, so that `--help` answers at once."""

from typing import Any

import click

import groupinfo
from groupinfo.cli.failures import OVER_BUDGET, Program
from groupinfo.cli.options import analysis_options


@click.group("groupinfo", cls=Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="groupinfo", message="groupinfo %(version)s")
def program() -> None:
    """How much memory a neural network needs, where its peak is, and what would make it smaller."""


@program.command()
@click.argument("model")
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
@analysis_options
def analyze(model: str, as_json: bool, **options: Any) -> None:
    """Show the totals, the peak and the largest groups."""
    from groupinfo.report.document import to_json

    analysis = groupinfo.analyze(model, **options)
    click.echo(to_json(analysis.to_dict()), nl=False)
    if not analysis.study.fits:
        raise click.exceptions.Exit(OVER_BUDGET)
