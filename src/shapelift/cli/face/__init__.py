"""`shapelift face`."""

import typer

from shapelift.cli.face import building, fitting, tracking

commands = typer.Typer(
    help="Fit 3D heads to photos and videos, and build face models.",
    epilog="Example: shapelift face fit portrait.jpg -o head.glb",
    no_args_is_help=True,
)
commands.add_typer(fitting.commands)
commands.add_typer(tracking.commands)
commands.add_typer(building.commands)
