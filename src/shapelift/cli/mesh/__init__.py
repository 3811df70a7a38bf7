"""`shapelift mesh`."""

import typer

from shapelift.cli.mesh import learning, remeshing

commands = typer.Typer(
    help="Remesh, classify and segment meshes.",
    epilog="Example: shapelift mesh remesh spot.obj -o out.obj",
    no_args_is_help=True,
)
commands.add_typer(remeshing.commands)
commands.add_typer(learning.commands)
