"""Guesses what each column of a sheet holds, with no spec to go by. The draft writes every guess down."""

from dataclasses import dataclass, field

from ppa_lang.errors import DumpError
from ppa_lang.files.drafts.column_names import OF_LABELS, OF_RUNS, has_word
from ppa_lang.files.drafts.measures import guess_figures
from ppa_lang.files.drafts.pivots import outcome_column
from ppa_lang.files.drafts.sheet_columns import FEW_LABELS, SheetColumns
from ppa_lang.files.drafts.structures import have_overlapping_bands
from ppa_lang.files.formats.cells import Sheet
from ppa_lang.files.layouts.roles import ROW, Roles, take_long_columns
from ppa_lang.files.layouts.table import ABOUT_FIGURES, Table
from ppa_lang.files.layouts.vocabulary import TOTALS, Vocabulary
from ppa_lang.files.layouts.wide import wide_table
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.language.names import fold
from ppa_lang.language.spec import SIZES
from ppa_lang.text import listed, printable, shown


@dataclass
class Guesser:
    options: ReadOptions
    everyone: list[str] = field(default_factory=list)
    unclear: list[str] = field(default_factory=list)
    """Columns of numbers that are not read."""

    def table(self, sheet: Sheet) -> Table:
        columns, names = SheetColumns(sheet, self.options), sheet.frame.columns
        measures = _measures(columns)
        roles = Roles(figures=guess_figures(columns, measures), named=dict.fromkeys(columns.of_conditions[:1], "given"))
        roles.is_numbered = not columns.tell_apart(columns.keys) and ROW not in map(fold, names)
        if any(each.given for each in roles.figures.values()) and (key := outcome_column(columns, [*roles.figures])):
            roles.named[key] = "outcome"
        take_long_columns(roles, [name for name in names if name not in roles.figures])
        if not roles.figures:
            raise DumpError(
                f"{printable(sheet.name)}:{sheet.header}: no column seems to hold estimates. The columns are "
                f"{listed([*map(shown, names)])}. Write the spec by hand, with a line such as "
                "`column NAME: P(target)` or `column NAME: count` for each column of figures."
            )
        self.unclear += [name for name in measures if name not in roles.figures]
        roles.splits = {name: (name,) for name in self._splits(columns, roles)}
        words = [word for name in roles.splits for word in columns.for_everyone[name] if fold(word) not in TOTALS]
        self.everyone += [word for word in dict.fromkeys(words) if word not in self.everyone]
        return wide_table(sheet, roles, Vocabulary(None, self.everyone))

    def _splits(self, columns: SheetColumns, roles: Roles) -> list[str]:
        """A split is a column that the rows need in order to differ, and that some row leaves open."""
        keys = [key for key in columns.keys if key not in roles.named and fold(key) not in ("sample", *columns.of_runs)]
        keys = [key for key in keys if columns.for_everyone[key] or not has_word(key, OF_RUNS | OF_LABELS)]
        if any(columns.for_everyone[key] for key in keys) or "given" in roles.named.values():
            bands = {key: have_overlapping_bands(columns.labels[key].unique().drop_nulls()) for key in keys}
            return [key for key in keys if columns.for_everyone[key] or bands[key]]
        figures = roles.figures.values()
        has_sizes = any(each.target in SIZES for each in figures) and not any(e.given for e in figures)
        is_small = not roles.is_numbered and all(columns.labels[key].n_unique() <= FEW_LABELS for key in keys)
        return keys if has_sizes or self.options.shares is not None or is_small else []


def _measures(columns: SheetColumns) -> list[str]:
    """The columns of numbers that are no labels, and have no meaning of their own."""
    is_tidy = bool({"target", "outcome"} & {*map(fold, columns.labels.columns)})
    taken = {*ABOUT_FIGURES, "sample", *columns.of_runs, *(["value"] if is_tidy else [])}
    spare = [name for name in columns.numeric if name not in columns.keys and fold(name) not in taken]
    return [name for name in spare if not has_word(name, OF_LABELS | OF_RUNS) or not columns.is_whole(name)]
