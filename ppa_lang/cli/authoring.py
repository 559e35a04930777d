"""The commands that help to write a spec."""

import difflib
import sys
from typing import Annotated, Literal

import typer

from ppa_lang.api import specs as api
from ppa_lang.cli.options import Dumps, NewSpec, SpecPath, SpecPaths, complain, reads_dumps, tell
from ppa_lang.cli.progress_bar import progress_bar
from ppa_lang.errors import OptionError, PpaError
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.language.codes import Code
from ppa_lang.language.diagnostics import Diagnostic
from ppa_lang.text import counted, file_label, fitted, listed, printable, read_bytes, shown, write_text


@reads_dumps
def init(
    dumps: Dumps,
    reading: ReadOptions,
    output: NewSpec = "-",
    questions: Annotated[bool, typer.Option("--questions", help="The table is of questions and options.")] = False,
    ordinal: Annotated[bool, typer.Option("--ordinal", help="Take every distribution's outcomes as ordered.")] = False,
    excluding: Annotated[
        list[str] | None, typer.Option(metavar="ANSWER", help="The same, but for this answer, such as Refused.")
    ] = None,
) -> None:
    """Draft a spec for a file that you have.

    The draft's comments mark what the file cannot tell. A spec that is already there is never replaced.

    $ ppa init tennis/estimates.csv -o study.ppa
    """
    with progress_bar():
        from ppa_lang.api.drafting import run_draft
        from ppa_lang.files.drafts.draft import OFTEN_FAILS, TESTS_NOTHING
        from ppa_lang.files.writing import check_not_input, write_new_spec

        check_not_input(output, dumps)
        text = run_draft(dumps, reading, questions, ordinal, excluding or ())
    write_new_spec(output, text)
    if output != "-":
        print(fitted(f"Wrote {printable(output)}. Its comments mark what to look over."))
    tell(
        *(
            f"{warning}. Read its first comments."
            for warning in (TESTS_NOTHING, OFTEN_FAILS)
            if f"\n# {warning}" in text
        )
    )


def lint(
    specs: SpecPaths,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on warnings too.")] = False,
    output: Annotated[
        Literal["text", "json", "github"], typer.Option("--format", help="github gives annotations for GitHub Actions.")
    ] = "text",
) -> None:
    """Report every problem of each spec.

    The exit status is 1 if one has errors.

    $ ppa lint tennis/tennis.ppa duel/duel.ppa
    """
    status, found = 0, list[Diagnostic]()
    for path in specs:
        try:
            diagnostics = api.lint(path)
        except PpaError as error:
            status = complain(error)
            continue
        errors = sum(each.severity == "error" for each in diagnostics)
        if output == "text":
            print(*diagnostics, _tally(path, errors, len(diagnostics) - errors), sep="\n\n")
        found += diagnostics
        if errors or (strict and diagnostics):
            status = max(status, 1)
    if output != "text":
        from ppa_lang.output.text.lint_output import lint_github, lint_json

        lines = [lint_json(found)] if output == "json" else map(lint_github, found)
        write_text("-", "".join(f"{line}\n" for line in lines))
    raise typer.Exit(status)


def _tally(path: str, errors: int, warnings: int) -> str:
    counts = [counted(count, noun) for count, noun in ((errors, "error"), (warnings, "warning")) if count]
    return fitted(f"{printable(file_label(path))}: {', '.join(counts) or 'no problems'}")


def fmt(
    specs: SpecPaths,
    check: Annotated[bool, typer.Option("--check", help="Change nothing. Exit 1 if a file would change.")] = False,
    diff: Annotated[bool, typer.Option("--diff", help="The same, and show the changes.")] = False,
) -> None:
    """Give specs one layout.

    Files are rewritten in place. One that does not parse is left alone.

    $ ppa fmt --diff tennis/tennis.ppa
    """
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
                write_text(path, after)
            if changed and (check or path != "-") and not diff:
                print(f"{name}: {'would be reformatted' if check else 'reformatted'}")
            status = max(status, int(changed and (check or diff)))
        except PpaError as error:
            status = complain(error)
    raise typer.Exit(status)


def explain(
    spec: SpecPath,
    kind: Annotated[
        Literal["text", "latex", "dot", "mermaid", "json"],
        typer.Option(
            "--format",
            metavar="NAME",
            help="latex gives the identities. dot, mermaid and json give the constraint graph.",
        ),
    ] = "text",
    everything: Annotated[bool, typer.Option("--all", help="Show every subgroup and identity.")] = False,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="The file to write, if not standard output.")
    ] = "-",
) -> None:
    """Show what a spec compiles to: its trees, sizes and identities.

    $ ppa explain tennis/tennis.ppa
    $ ppa explain tennis/tennis.ppa --format latex -o identities.tex
    """
    graph = api.compiled(spec)
    from ppa_lang.files.writing import check_not_input
    from ppa_lang.output.text.explanation import explanation_text
    from ppa_lang.output.text.graph_export import export_graph
    from ppa_lang.output.text.latex import explanation_latex

    check_not_input(output, [spec])
    if kind == "text" and output == "-":
        print(explanation_text(graph, everything), end="")
    elif kind == "text":
        write_text(output, explanation_text(graph, everything))
    else:
        write_text(output, explanation_latex(graph) if kind == "latex" else export_graph(graph, kind))


def rule(
    code: Annotated[str | None, typer.Argument(metavar="[CODE]", help="Such as E301. Without it, a list.")] = None,
) -> None:
    """Explain an error or a warning, with a bad and a good example.

    $ ppa rule E301
    """
    from ppa_lang.language.catalogue import catalogue
    from ppa_lang.output.text.lint_output import code_text

    if code is None:
        print(*(f"{each.value}  {entry.title}" for each, entry in catalogue().items()), sep="\n")
    elif code.upper() in (each.value for each in Code):
        print(code_text(Code(code.upper())), end="")
    else:
        raise OptionError(f"there is no rule {shown(code)}. `ppa rule` lists them.")


def examples(folder: Annotated[str, typer.Argument(metavar="DIR", help="Where to put them.")]) -> None:
    """Copy the example specs and their dumps into a folder.

    $ ppa examples .
    """
    from ppa_lang.api.examples import copy_examples

    print(fitted(f"Copied {listed(copy_examples(folder))} to {shown(folder)}"))


def lsp(stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = True) -> None:
    """Run the language server, for an editor.

    It speaks the Language Server Protocol on standard input and output. Have your editor start it.

    $ ppa lsp
    """
    from ppa_lang.cli.language_server import serve

    raise typer.Exit(serve())
