"""The commands. Each imports its machinery when it runs, so that `--help` answers at once."""

from pathlib import Path
from typing import Any

import click

import groupinfo
from groupinfo import exporters
from groupinfo.cli.failures import OVER_BUDGET, Program
from groupinfo.cli.options import analysis_options, dim_option, output_option, shape_option, step_range
from groupinfo.cli.terminal import progress_bar, show, write
from groupinfo.errors import OpenInputsError, UsageError


@click.group("groupinfo", cls=Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="groupinfo", message="groupinfo %(version)s")
def program() -> None:
    """How much memory a neural network needs, where its peak is, which buffers belong together, and what would make
    it smaller.

    A MODEL is a TensorFlow graph (.pb, .pbtxt, .meta or a SavedModel folder), or an .onnx, .tflite, .mindir or .ms
    file. Start with:

    \b
      groupinfo analyze MODEL

    Exit codes: 0 done; 1 --budget is exceeded or cannot be shown to hold; 2 bad usage or bad input.
    """


@program.command()
@click.argument("model")
@click.option("--table", type=click.Choice(["groups", "members", "tensors", "steps"]), help="Print a whole table.")
@click.option("--csv", "as_csv", is_flag=True, help="Print that table as CSV. Default: groups.")
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
@click.option(
    "--advice/--no-advice",
    default=None,
    help="Work out what would shrink the arena. Default: where that is quick, or --budget fails.",
)
@analysis_options
def analyze(model: str, table: str | None, as_csv: bool, as_json: bool, **options: Any) -> None:
    """Show the totals, the peak and the largest groups."""
    if as_json and (table or as_csv):
        raise click.UsageError("--json holds every table, and goes with neither --table nor --csv")
    from groupinfo.report.document import to_json
    from groupinfo.report.tables import TABLES

    whole = as_json or as_csv or table
    with progress_bar() as progress:
        analysis = groupinfo.analyze(model, **options, progress=progress)
        screen = analysis.caveats() if whole else analysis.summary()
        record = analysis.to_dict() if as_json else None
    if record:
        write(to_json(record))
    elif whole:
        rows = TABLES[table or "groups"](analysis.study)
        write(rows.csv() if as_csv else rows.text())
    if not (as_json and analysis.fits):
        show(screen, err=bool(whole))
    _exit_by_budget(analysis)


@program.command()
@click.argument("model")
@click.argument("name")
@analysis_options
def explain(model: str, name: str, **options: Any) -> None:
    """Show all about one tensor, group or operator.

    Its size, lifetime, place and readers, and why it is or is not zero-copy. NAME may lack ":0", or be shortened with
    "..." as the summary shows it.
    """
    with progress_bar() as progress:
        analysis = groupinfo.analyze(model, **options, progress=progress)
        screen = analysis.explain(name).followed_by(analysis.caveats())
    show(screen)
    _exit_by_budget(analysis)


@program.command()
@click.argument("model")
@output_option("A .png, .svg or .pdf picture, or an offline .html report.")
@click.option(
    "--kind",
    type=click.Choice(["layout", "groups", "timeline", "graph"]),
    default="layout",
    help="Buffers by step and offset (the default), the groups' sizes, live bytes, or the network around a group.",
)
@click.option("--steps", metavar="FIRST:LAST", callback=step_range, help="Show only these steps, as in 10:40 or 10:.")
@click.option("--group", metavar="NAME", help="Show only this group and its surroundings.")
@analysis_options
def plot(model: str, file: Path, kind: str, steps: Any, group: str | None, **options: Any) -> None:
    """Draw the memory layout, or write an HTML report."""
    from groupinfo.exporters.receipt import written

    with progress_bar() as progress:
        analysis = groupinfo.analyze(model, **options, progress=progress)
        analysis.save_plot(file, kind=kind, steps=steps, group=group)
        screen = written(file).followed_by(analysis.caveats())
    show(screen)
    _exit_by_budget(analysis)


@program.command()
@click.argument("old")
@click.argument("new")
@click.option("--json", "as_json", is_flag=True, help="Print the totals and every group as JSON.")
@shape_option("--old-shape", "old_shapes", "As --shape, for OLD only.")
@shape_option("--new-shape", "new_shapes", "As --shape, for NEW only.")
@dim_option("--old-dim", "old_dims", "As --dim, for OLD only.")
@dim_option("--new-dim", "new_dims", "As --dim, for NEW only.")
@analysis_options
def diff(old: str, new: str, as_json: bool, **options: Any) -> None:
    """Compare the totals and the groups of two models.

    The options apply to both; --budget is held against NEW. Groups are matched by name, and else by their sizes or
    their position.
    """
    from groupinfo.report.document import to_json

    own = {
        side: {key: options[key] | options.pop(f"{side}_{key}") for key in ("shapes", "dims")}
        for side in ("old", "new")
    }

    def analysed(model: str, side: str) -> groupinfo.Analysis:
        try:
            with progress_bar() as progress:
                return groupinfo.analyze(model, **options | own[side], progress=progress)
        except OpenInputsError as error:
            # Files of one kind probably share their inputs' names, and then one option serves both.
            if side == "new" or Path(old).suffix != Path(new).suffix:
                error.options = {f"--{side}{flag[1:]}": values for flag, values in error.options.items()}
            raise
        except UsageError as error:
            if any(name in str(error) for name in (*options["shapes"], *options["dims"])):
                raise UsageError(
                    f"{error}\nFor one model only, use --old-shape, --new-shape, --old-dim or --new-dim."
                ) from error
            raise

    before, after = analysed(old, "old"), analysed(new, "new")
    comparison = before.diff(after)
    if as_json:
        write(to_json(comparison.to_dict()))
    else:
        show(comparison.screen())
    _exit_by_budget(after)


@program.command()
@click.argument("model")
@output_option("The file to write: .ms, .tflite, .h or .graphml.")
@analysis_options
def export(model: str, file: Path, **options: Any) -> None:
    """Write the model, or its plan, for a runtime.

    \b
    .ms       the model for MindSpore Lite
    .tflite   the same .tflite, with its plan inside for TFLite Micro
    .h        a C header with the order of the steps and the offsets
    .graphml  the graph, with sizes, offsets and groups

    Nothing is written if --budget fails.
    """
    exporters.format_of(file, exporters.FORMATS)
    try:
        with progress_bar() as progress:
            analysis = groupinfo.analyze(model, **options, progress=progress)
            screen = analysis.export(file)
    except exporters.OverBudgetError:
        if not analysis.fits:
            show(analysis.caveats(), err=True)
        raise
    show(screen)


def _exit_by_budget(analysis: groupinfo.Analysis) -> None:
    if not analysis.fits:
        raise click.exceptions.Exit(OVER_BUDGET)
