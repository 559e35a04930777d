"""The commands that help to write a spec: fmt, explain, rule and lsp."""

import difflib
import sys
from typing import Annotated, Literal

import typer

from ppa_lang.api import specs as api
from ppa_lang.cli.options import SpecPath, SpecPaths, complain
from ppa_lang.errors import OptionError, PpaError
from ppa_lang.language.codes import Code
from ppa_lang.text import file_label, printable, read_bytes, shown, write_file

app = typer.Typer()
PANEL = "Write specs"


@app.command(rich_help_panel=PANEL)
def fmt(
    specs: SpecPaths,
    check: Annotated[bool, typer.Option("--check", help="Change nothing. Exit 1 if a file would change.")] = False,
    diff: Annotated[bool, typer.Option("--diff", help="The same, and show the changes.")] = False,
) -> None:
    """Give specs one layout. A file that does not parse is left alone."""
    status = 0
    for path in specs:
        try:
            name, before = printable(file_label(path)), api.spec_text(path)
            after = api.format_spec(before, name)
            changed = after != before if path == "-" else after.encode() != read_bytes(path)
            if diff:
                lines = difflib.unified_diff(before.split("\n"), after.split("\n"), name, name, lineterm="")
                sys.stdout.writelines(f"{printable(line)}\n" for line in lines)
            elif not check and (changed or path == "-"):
                write_file(path, lambda file, text=after: file.write(text.encode()))  # type: ignore[misc]
            if changed and (check or path != "-") and not diff:
                print(f"{name}: {'would be ' * check}reformatted")
            status = max(status, int(changed and (check or diff)))
        except PpaError as error:
            status = complain(error)
    raise typer.Exit(status)


@app.command(rich_help_panel=PANEL)
def explain(
    spec: SpecPath,
    output: Annotated[
        Literal["text", "latex", "dot", "mermaid", "json"],
        typer.Option("--format", help="latex gives the identities; dot, mermaid and json, the constraint graph."),
    ] = "text",
    everything: Annotated[bool, typer.Option("--all", help="Show every subgroup and identity.")] = False,
) -> None:
    """Show what a spec compiles to: its trees, sizes and identities."""
    graph = api.compiled(spec)
    if output in ("text", "latex"):
        from ppa_lang.output.text.explanation import explanation_latex, explanation_text

        print(explanation_text(graph, everything) if output == "text" else explanation_latex(graph), end="")
    else:
        from ppa_lang.output.text.graph_export import export_graph

        print(export_graph(graph, output), end="")


@app.command(rich_help_panel=PANEL)
def rule(
    code: Annotated[str | None, typer.Argument(metavar="[CODE]", help="Such as E301. Without it, a list.")] = None,
) -> None:
    """Explain an error or a warning, with a bad and a good example."""
    from ppa_lang.language.catalogue import catalogue
    from ppa_lang.output.text.lint_output import code_text

    if code is None:
        print(*(f"{each.value}  {entry.title}" for each, entry in catalogue().items()), sep="\n")
    elif code.upper() in (each.value for each in Code):
        print(code_text(Code(code.upper())), end="")
    else:
        raise OptionError(f"there is no rule {shown(code)}. `ppa rule` lists them.")


@app.command(rich_help_panel=PANEL)
def lsp(stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = True) -> None:
    """Run the language server on standard input and output, for an editor."""
    from ppa_lang.cli.language_server import server

    server.start_io()
