"""The `detrepro` command. It parses, calls and prints.

Commands import what they need when they run, so that those without torch start quickly.
"""

import sys
from io import TextIOWrapper

import typer

from bench.cli import gate, scoring, steps, tools, workflow
from bench.collector import spare_the_collector
from bench.errors import DetreproError

app = typer.Typer(
    help="Reproduce YOLO-Faster and DLMFCOS. `detrepro run` runs every step.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(
    rich_help_panel="The workflow",
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)(workflow.run)
for command in (workflow.plan, workflow.status, workflow.report, gate.check, workflow.publish):
    app.command(rich_help_panel="The workflow")(command)
for tool in (*scoring.COMMANDS, *tools.COMMANDS):
    app.command(rich_help_panel="Tools")(tool)
for step in steps.COMMANDS:
    app.command(rich_help_panel="Steps of the workflow, in order")(step)


def main() -> None:
    spare_the_collector()
    if isinstance(sys.stdout, TextIOWrapper):  # a class name may be more than the terminal can show
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="detrepro")
    except DetreproError as error:
        sys.exit(f"error: {error}")
    except MemoryError:
        sys.exit("error: out of memory")
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
