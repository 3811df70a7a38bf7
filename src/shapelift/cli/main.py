"""The `shapelift` command."""

import sys

import typer

from shapelift.cli import face, mesh, sketch
from shapelift.cli.terminal import say
from shapelift.core.errors import ShapeliftError

# Plain help: drawing it with Rich would double the time that it takes.
commands = typer.Typer(
    help="Lift raw meshes, drawings and photos into structured, editable geometry.",
    epilog="Example: shapelift demo",
    rich_markup_mode=None,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
commands.add_typer(mesh.commands, name="mesh")
commands.add_typer(sketch.commands, name="sketch")
commands.add_typer(face.commands, name="face")


def main() -> None:
    try:
        commands(prog_name="shapelift")
    except ShapeliftError as error:
        say(f"error: {error}")
        sys.exit(1)
