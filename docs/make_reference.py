"""Writes reference.md from the commands' help and the public API's docstrings."""

import inspect
import re
from pathlib import Path

import typer

import shapelift
from shapelift.cli.main import commands

PAGE = Path(__file__).with_name("reference.md")

_INTRODUCTION = """# Reference

Every command and public name, as `docs/make_reference.py` finds them. [The command line](command-line.md)
gives the rules that commands share; `help(name)` gives a name's whole documentation.
"""


def _cell(text):
    return " ".join(text.split()).replace("|", "\\|")


def _commands(command, path):
    for name, child in getattr(command, "commands", {}).items():
        yield from _commands(child, f"{path} {name}")
    if hasattr(command, "commands"):
        return
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    names = "".join(f" {each.metavar or each.name.upper()}" for each in arguments)
    yield f"\n### `{path}{names}`\n\n{inspect.cleandoc(command.help)}\n"
    yield "| Option | Meaning | Default |\n|---|---|---|"
    for option in command.params:
        if option not in arguments:
            flags = ", ".join(f"`{flag}`" for flag in (*option.opts, *option.secondary_opts))
            default = (
                "required"
                if option.required
                else ""
                if option.default is None or option.is_flag
                else option.default
            )
            yield f"| {flags} | {_cell(option.help or '')} | {default} |"


def _names(module):
    yield f"\n### `{module.__name__}`\n\n| Name | Is |\n|---|---|"
    for name in sorted(module.__all__, key=lambda name: (not name.islower(), name)):
        value = getattr(module, name)
        if inspect.isfunction(value):
            parameters = inspect.signature(value).parameters.values()
            name += (
                f"({', '.join(each.name + '=' * (each.default is not each.empty) for each in parameters)})"
            )
        elif not inspect.isclass(value):
            continue
        summary = re.split(r"\n\n", inspect.cleandoc(value.__doc__ or ""))[0]
        yield f"| `{name}` | {'' if summary.startswith(f'{name}(') else _cell(summary)} |"


def reference():
    lines = [
        _INTRODUCTION,
        "## Commands",
        *_commands(typer.main.get_command(commands), "shapelift"),
        "\n## Python",
    ]
    for module in (shapelift, shapelift.mesh, shapelift.mesh.nn, shapelift.sketch, shapelift.face):
        lines += _names(module)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
