"""How a result shows in a notebook."""

from html import escape
from typing import Protocol


class Table(Protocol):
    def _repr_html_(self) -> str: ...


def in_notebook(result: object, table: Table) -> str:
    """The result's `repr`, over its main table."""
    return f"<p>{escape(repr(result)[1:-1])}</p>{table._repr_html_()}"
