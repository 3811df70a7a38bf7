"""The `shapelift` command."""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from shapelift import ShapeliftError
from shapelift.cli.commands import Commands
from shapelift.cli.options import Single
from shapelift.cli.running import Report, run_single
from shapelift.cli.terminal import say
from shapelift.core.files import apart, write_bytes

_PARTS = ("mesh", "sketch", "face")

_own = Commands()


@_own.command(epilog="Example: shapelift demo -o demo-output")
def demo(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where to write.")] = Path(
        "demo-output"
    ),
    *,
    single: Single,
) -> None:
    """Run all three parts on generated inputs, and write DIR/report.html."""

    def work(report: Report) -> None:
        from tempfile import TemporaryDirectory

        from shapelift.demo.report import write_report

        say("Running the demo. The first run also compiles for this machine, which takes about a minute.")
        with TemporaryDirectory() as scratch:
            with report.timing(), apart():  # the cases run in several processes, and read what they wrote
                page, shown = write_report(Path(scratch))
            page = output / page.name
            for file in sorted(Path(scratch).rglob("*.*")):
                write_bytes(output / file.relative_to(scratch), file.read_bytes())
        report.figures = {"report": page, "timings": {each.title: each.seconds for each in shown}}
        report.summary = (
            "".join(f"{each.title}: {each.seconds * 1000:,.0f} ms\n" for each in shown) + f"Open {page}"
        )

    run_single(work, None, None, single)


@_own.command(epilog="Example: shapelift app --port 8000")
def app(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="[default: 8765, or any free one]")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Work on sketches, heads and meshes in the browser. Only this machine can connect."""
    from shapelift.app.server import serve

    serve(port, browser, lambda address: say(f"shapelift is at {address} (Ctrl-C stops it)"))


def command_line(parts: Sequence[str] = _PARTS) -> typer.Typer:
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
    commands.add_typer(_own)
    for part in parts:
        commands.add_typer(import_module(f"shapelift.cli.{part}").commands, name=part)
    return commands


def __getattr__(name: str) -> typer.Typer:
    """`commands` is the whole command line, made when it is asked for."""
    if name != "commands":
        raise AttributeError(name)
    return command_line()


def main() -> None:
    # Importing torch and Numba makes very many lasting objects. Searching them for garbage, again and again
    # as they load and once more at exit, would take a third of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        # Declaring the other parts' commands would take as long as a small job.
        command_line([part for part in _PARTS if part in sys.argv[1:2]] or _PARTS)(prog_name="shapelift")
    except ShapeliftError as error:
        say(f"error: {error}")
        sys.exit(1)
