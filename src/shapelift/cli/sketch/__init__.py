"""`shapelift sketch`."""

import typer

from shapelift.cli.sketch import editing, generating, tracing

commands = typer.Typer(
    help="Solve, constrain, complete and trace CAD sketches.",
    epilog="Example: shapelift sketch constrain wrench.dxf -o wrench.FCStd",
    no_args_is_help=True,
)
commands.add_typer(editing.commands)
commands.add_typer(generating.commands)
commands.add_typer(tracing.commands)
