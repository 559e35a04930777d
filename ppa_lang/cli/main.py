"""The command `ppa`. Exit 2 always means that the job could not be done."""

import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from ppa_lang.audience import on_command_line
from ppa_lang.cli import asking, authoring, judging, study
from ppa_lang.cli.help import Command, Group
from ppa_lang.cli.options import complain
from ppa_lang.errors import PpaError
from ppa_lang.text import WIDTH, printable

_SECTIONS: dict[str, list[Callable[..., None]]] = {
    "Check and repair": [judging.check, judging.repair, judging.score],
    "Look closer": [judging.diagnose, judging.bounds, judging.report],
    "Write specs": [
        authoring.init,
        authoring.lint,
        authoring.fmt,
        authoring.explain,
        authoring.rule,
        authoring.examples,
        authoring.lsp,
    ],
    "Ask language models": [asking.plan, asking.elicit, asking.ingest],
    "Measure against the truth": [study.reference, study.align, study.suggest],
}

app = typer.Typer(
    cls=Group,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": WIDTH},
)
for section, commands in _SECTIONS.items():
    for command in commands:
        app.command(cls=Command, rich_help_panel=section)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ppa {version('ppa-lang')}")
        raise typer.Exit


@app.callback()
def ppa(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Check and repair probability estimates of a population and its subgroups.

    Each command has its own --help. Most of the examples use files that the first of these copies out.

    $ ppa examples .
    $ ppa check tennis/tennis.ppa tennis/estimates.csv
    """


def main() -> None:
    # The matrices here are small, and idle BLAS threads would only take processors from Polars.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if hasattr(signal, "SIGPIPE"):
        # `ppa check ... | head` ends quietly, as other commands do.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with on_command_line.set(True):
            app()
    except (PpaError, OSError) as error:
        sys.exit(complain(error))
    except MemoryError:
        sys.exit(complain("there is not enough memory for this input. Take fewer runs at a time."))
    except Exception as error:
        # Python's own exit status for a crash is 1, which a script would take for "violations found".
        if os.environ.get("PPA_DEBUG"):
            raise
        sys.exit(
            complain(f"a fault in ppa, {printable(repr(error))}. Set PPA_DEBUG=1 to see where, and please report it.")
        )
