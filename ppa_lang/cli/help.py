"""The text of `--help`: plain, without Python's types, and with the examples of each command's docstring."""

import inspect
from collections.abc import Iterable
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(each.metavar or "" for each in self.params if isinstance(each, TyperArgument)), "[OPTIONS]"]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.format_usage(ctx, formatter)
        _write_description(self.help or "", formatter)
        _write_sections(
            [_entry(each) for each in self.get_params(ctx) if not getattr(each, "hidden", False)], formatter
        )


class Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.format_usage(ctx, formatter)
        _write_description(self.help or "", formatter)
        commands = [(_section(each, "Commands"), name, _summary(each.help)) for name, each in self.commands.items()]
        _write_sections([*commands, *map(_entry, self.get_params(ctx))], formatter)


def _write_description(docstring: str, formatter: Any) -> None:
    """A paragraph that starts with `$` holds examples, which keep their lines."""
    for paragraph in inspect.cleandoc(docstring).split("\n\n"):
        if paragraph.startswith("$ "):
            with formatter.section("Examples"):
                formatter.write("".join(f"  {line.removeprefix('$ ')}\n" for line in paragraph.split("\n")))
        else:
            formatter.write_paragraph()
            formatter.write_text(paragraph)


def _write_sections(entries: Iterable[tuple[str, str, str]], formatter: Any) -> None:
    sections: dict[str, list[tuple[str, str]]] = {}
    for section, name, meaning in entries:
        sections.setdefault(section, []).append((name, meaning))
    for title, rows in sections.items():
        with formatter.section(title):
            formatter.write_dl(rows, col_max=24)


def _entry(parameter: Any) -> tuple[str, str, str]:
    """Its section, its name with its placeholder, and what it means."""
    if isinstance(parameter, TyperArgument):
        return "Arguments", parameter.metavar or "", parameter.help or ""
    name = ", ".join([*sorted(parameter.opts, key=len), *parameter.secondary_opts])
    if parameter.is_flag:
        return _section(parameter, "Options"), name, parameter.help
    placeholder = parameter.metavar or "|".join(parameter.type_descriptor.choices)
    if parameter.required:
        note = " Required."
    else:
        note = "" if parameter.default in (None, "-") else f" The default is {parameter.default}."
    return _section(parameter, "Options"), f"{name} {placeholder}", parameter.help + note


def _section(entry: Any, otherwise: str) -> str:
    return entry.rich_help_panel if isinstance(getattr(entry, "rich_help_panel", None), str) else otherwise


def _summary(docstring: str | None) -> str:
    return inspect.cleandoc(docstring or "").partition("\n")[0]
