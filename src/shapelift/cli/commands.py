"""Declaring commands, and what is known of the one that runs."""

import inspect
import re
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import typer

from shapelift import ShapeliftError


@dataclass(frozen=True)
class Invocation:
    command: str
    values: dict[str, Any]
    flags: dict[str, str]
    """For each option, under its Python name and its own, how it is typed."""


invocation: ContextVar[Invocation] = ContextVar("invocation", default=Invocation("", {}, {}))  # noqa: B039


class Commands(typer.Typer):
    """A group whose commands may take a dataclass of options as one parameter."""

    def command(self, *arguments: Any, **settings: Any) -> Callable[[Any], Any]:
        register = super().command(*arguments, **settings)
        return lambda function: register(_flattened(function))


def with_flags(message: str) -> str:
    """Reword the arguments that a library's message names, `width` or `view=2`, as this command's flags."""
    flags = invocation.get().flags

    def flag(named: re.Match[str]) -> str:
        name, value = named[1], (named[2] or "").strip("\"'")
        if name not in flags:
            return named[0]
        if value == "False":
            return flags[name].replace("--", "--no-", 1)
        return flags[name] if value in ("", "True") else f"{flags[name]} {value}"

    return re.sub(r"`(\w+)(?:=([^`]*))?`", flag, message)


def _flattened(command: Callable[..., None]) -> Callable[..., None]:
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }

    def flat(context: typer.Context, **values: Any) -> None:
        typed = {str(each.name): each.opts[0] for each in context.command.params if each.opts[0][0] == "-"}
        flags = typed | {flag.lstrip("-").replace("-", "_"): flag for flag in typed.values()}
        token = invocation.set(Invocation(command.__qualname__, dict(values), flags))
        for name, group in groups.items():
            values[name] = group(**{each.name: values.pop(each.name) for each in fields(group)})
        try:
            command(**values)
        except ShapeliftError as error:
            error.message = with_flags(error.message)
            raise
        finally:
            invocation.reset(token)

    parameters = [inspect.signature(flat).parameters["context"]] + [
        each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in own.items()
        for each in (inspect.signature(groups[name]).parameters.values() if name in groups else [parameter])
    ]
    flat.__name__, flat.__doc__ = command.__name__, command.__doc__
    flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {each.name: each.annotation for each in parameters}
    return flat
