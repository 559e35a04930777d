"""A message names an option as its reader would type it: as a flag on the command line, and as a keyword in Python."""

import json
from contextvars import ContextVar

on_command_line = ContextVar("on_command_line", default=False)


def either(*, shell: str, python: str) -> str:
    return shell if on_command_line.get() else python


def option(keyword: str, value: str | float | bool | None = None) -> str:
    """`--by model` or `by="model"`; `--percent` or `percent=True`; with no value, `--sheet` or `sheet`."""
    flag = f"--{keyword.replace('_', '-')}"
    if value is None:
        return either(shell=flag, python=f"`{keyword}`")
    if value is True:
        return either(shell=flag, python=f"`{keyword}=True`")
    if isinstance(value, str):
        quoted = json.dumps(value, ensure_ascii=False)
        return either(shell=f"{flag} {value if value and ' ' not in value else quoted}", python=f"`{keyword}={quoted}`")
    return either(shell=f"{flag} {value}", python=f"`{keyword}={value}`")


def command(name: str) -> str:
    return either(shell=f"`ppa {name}`", python=f"`ppa.{name}`")


def decimal_marks() -> str:
    return f"{option('decimal', ',')} or {option('decimal', '.')}"
