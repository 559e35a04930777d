"""The estimates of targets, as arrays."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, number, ratio
from ppa_lang import limits
from ppa_lang.errors import LimitError
from ppa_lang.estimates.averaging import SUM_DECIMALS, Repeats, average_by, complete, mean_by, normalised, repeats_by
from ppa_lang.estimates.invalid import sum_texts
from ppa_lang.estimates.kinds import Distribution, Kind, Mean, Probability, kind_of, width_of
from ppa_lang.estimates.margins import Margins, nearer_to_one, pooled_margins
from ppa_lang.estimates.questions import FIRST_TARGET
from ppa_lang.estimates.rows import Dump
from ppa_lang.files.read_options import Average, ReadOptions
from ppa_lang.graph.constraint_graph import ConstraintGraph, View
from ppa_lang.language.spec import Condition, Target, TargetKind

MEAN, SD, VARIANCE = range(3)
MOST_OFF = 0.5
"""A distribution whose sum is further from 1 answers another question, and is not normalised."""
_Shape = tuple[TargetKind, tuple[bool, ...], tuple[Condition, ...], bool]


@dataclass(frozen=True)
class Layout:
    """Where rows go in a panel: an array over [wording, entry, column], a column being one target of one run.

    Targets of one kind, with as many outcomes and the same root, share a panel and are worked on together.
    """

    kind: TargetKind
    view: View
    on_scale: tuple[bool, ...]
    """For each entry, whether it is not excluded from an ordinal's scale."""
    is_conditional: bool
    """Such probabilities mix by the shares of their conditions, which no share states."""
    wording: Ints
    """Rows of the dump's wordings."""
    run: Ints
    target: Ints
    option: Ints
    """Each option of a `probability each` has a column of its own. For other targets, -1."""
    rows: Ints
    slot: Ints
    """For each of `rows`, wording × columns + column."""
    entry: Ints

    @property
    def entries(self) -> int:
        return len(self.on_scale)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.wording), self.entries, len(self.run)

    @property
    def places(self) -> Ints:
        """For each of `rows`, its flat index in the panel."""
        wording, column = np.divmod(self.slot, len(self.run))
        return np.asarray((wording * self.entries + self.entry) * len(self.run) + column)

    @property
    def slot_entry(self) -> Ints:
        """For each of `rows`, slot × entries + entry."""
        return np.asarray(self.slot * self.entries + self.entry)

    def arranged(self, by_slot: Floats) -> Floats:
        """From [slot × entry] to [wording, entry, column]."""
        return np.ascontiguousarray(by_slot.reshape(len(self.wording), len(self.run), self.entries).transpose(0, 2, 1))

    def subgroup_rows(self, graph: ConstraintGraph, dump: Dump) -> Ints:
        within = np.tile(self.view.within, (len(self.wording), 1))
        return graph.space.narrow(dump.questions.subgroups[self.wording], within)[0]


@dataclass(frozen=True)
class Panel:
    layout: Layout
    targets: list[Target]
    """All the spec's targets."""
    wordings: Ints
    subgroup: Ints
    value: Floats
    """NaN where there is no estimate."""
    answers: Floats
    """The value of each of the layout's rows."""
    total: Floats
    miss: Floats
    """Over [wording, column], the mean of the samples' sums and of their misses of 1. Empty unless a distribution."""
    several_stated: Mask
    """Over [wording, column], whether a sample states more than one entry, so that their sum can be wrong."""
    completed: Ints
    """The entries that were filled in for some sample, as slot × entries + entry."""
    margins: Margins | None

    @cached_property
    def kind(self) -> Kind:
        if isinstance(kind := self._first_kind, Mean):
            return Mean(self.scale, self.per_column([width_of(target) for target in self.targets]), self.largest)
        return kind

    @cached_property
    def _first_kind(self) -> Kind:
        return kind_of(self.targets[self.layout.target[0] - FIRST_TARGET])

    @property
    def is_distribution(self) -> bool:
        return isinstance(self._first_kind, Distribution)

    def per_column(self, values: list[float]) -> Floats:
        """From a value for each of the spec's targets."""
        return np.array(values, np.float64)[self.layout.target - FIRST_TARGET]

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        lower, upper = zip(*((0, 1) if self._first_kind.is_fraction else target.bounds for target in self.targets))
        return self.per_column(list(lower)), self.per_column(list(upper))

    @property
    def centre(self) -> Floats:
        """What obeys total probability: the probability, the distribution or the mean."""
        return self.value if self.is_distribution else self.value[:, :1]

    @cached_property
    def answered(self) -> Floats:
        """The values, and in a distribution that lacks too many outcomes to have one, the answers that it does have."""
        layout = self.layout
        if (
            not self.is_distribution
            or not (np.isnan(self.value[:, 0]).ravel()[layout.slot] & ~np.isnan(self.answers)).any()
        ):
            return self.value
        answers = layout.arranged(mean_by(layout.slot_entry, self.answers, self.value.size))
        return np.where(np.isnan(self.value), answers, self.value)

    @cached_property
    def sd(self) -> Floats:
        """Over [wording, 1, column], whether it was given as an sd or as a variance."""
        sd, root = self.value[:, SD : SD + 1], np.sqrt(self.value[:, VARIANCE : VARIANCE + 1])
        return np.where(np.isnan(sd), root, np.where(np.isnan(root), sd, (sd + root) / 2))

    @cached_property
    def sd_margins(self) -> Margins | None:
        """Shaped like `sd`. Those of a variance count by the roots of its ends."""
        if self.margins is None:
            return None
        of_sd, of_variance = (self.margins.map(partial(np.take, indices=[n], axis=1)) for n in (SD, VARIANCE))
        pairs = zip(vars(of_sd).values(), vars(of_variance.of_root()).values())
        return Margins(*(np.where(np.isnan(of_sd.centre), root, own) for own, root in pairs))

    @cached_property
    def largest(self) -> Floats:
        """Each numeric column's largest |mean| or sd."""
        return self.largest_among(True)

    def largest_among(self, wordings: Mask | bool) -> Floats:
        """The same, where a mask over [wording, column] holds."""
        figures = np.fmax(np.abs(self.centre), self.sd)[:, 0]
        return np.asarray(np.fmax.reduce(figures, axis=0, initial=0, where=wordings))

    @cached_property
    def scale(self) -> Floats:
        """Each numeric column's `scale`, or NaN."""
        return self.per_column([target.scale or np.nan for target in self.targets])

    @cached_property
    def repeats(self) -> Repeats:
        layout = self.layout
        flat = repeats_by(layout.slot_entry, self.answers, self.value.size)
        return Repeats(*map(layout.arranged, flat))


def lay_out(graph: ConstraintGraph, dump: Dump) -> list[Layout]:
    targets = list(graph.spec.targets.values())
    shapes: dict[_Shape, int] = {}
    panel_of = [-1] * FIRST_TARGET + [shapes.setdefault(_shape(target), len(shapes)) for target in targets]
    has_options = np.array([False] * FIRST_TARGET + [bool(each.outcomes) and _one_entry(each) for each in targets])
    questions, layouts = dump.questions, []
    panel = np.array(panel_of, np.int32)[questions.target][dump.rows.question]
    for (kind, on_scale, within, is_conditional), index in shapes.items():
        rows = np.flatnonzero(panel == index)
        if not len(rows):
            continue
        question, run = dump.rows.question[rows], dump.rows.run[rows]
        options = has_options[questions.target]
        option, entry = np.where(options, questions.outcome, -1), np.where(options, 0, questions.outcome)
        figure = number(questions.target, option)[0]
        (column, columns), (wording, wordings) = number(run, figure[question]), number(questions.given[question])
        view, first = graph.views[within], question[columns]
        check_figures(
            max(len(wordings), int(graph.identities.arity[view.identities].sum())) * len(on_scale), len(columns)
        )
        of_columns = run[columns], questions.target[first], option[first]
        slot = wording * len(columns) + column
        own = questions.given[question[wordings]]
        layouts.append(Layout(kind, view, on_scale, is_conditional, own, *of_columns, rows, slot, entry[question]))
    return layouts


def _one_entry(target: Target) -> bool:
    return isinstance(kind_of(target), Probability)


def _shape(target: Target) -> _Shape:
    entries = ("",) if _one_entry(target) else target.entries
    return (
        target.kind,
        tuple(entry not in target.off_scale for entry in entries),
        target.within,
        target.condition is not None,
    )


def check_figures(per_run: int, runs: int) -> None:
    if per_run * runs > limits.FIGURES:
        raise LimitError(
            f"{runs:,} runs of {per_run:,} figures each are more than the limit of {limits.FIGURES:,}. "
            "Take fewer runs at a time, or give the lattice a `depth`."
        )


class _Samples:
    """A *unit* is one sample's answers in one slot."""

    def __init__(self, layout: Layout, dump: Dump) -> None:
        self.slots, sample = len(layout.wording) * len(layout.run), dump.rows.sample[layout.rows]
        self.unit, self.units = layout.slot, self.slots
        self.slot: Ints | None = None
        """Each unit's, unless the units are the slots."""
        if sample.any():
            self.unit, first = number(layout.slot, sample)
            self.slot, self.units = layout.slot[first], len(first)
        self.entry = self.unit * layout.entries + layout.entry

    def mean(self, values: Floats) -> Floats:
        return values if self.slot is None else mean_by(self.slot, values, self.slots)

    def average(self, how: Average, values: Floats, kind: Kind) -> Floats:
        if self.slot is None or how == "mean":
            return self.mean(values)
        found = average_by(how, self.slot, values, self.slots, kind.is_fraction)
        if not isinstance(kind, Distribution):
            return found
        # Medians may even all be 0.
        total = found.sum(axis=1, keepdims=True)
        return np.where(total > 0, normalised(found, total), self.mean(values))


class _Sums(NamedTuple):
    """As in `Panel`, by slot."""

    total: Floats
    miss: Floats
    several: Floats
    completed: Ints


def average_panel(layout: Layout, graph: ConstraintGraph, dump: Dump, subgroup: Ints) -> Panel:
    targets, samples, columns = list(graph.spec.targets.values()), _Samples(layout, dump), len(layout.run)
    kind, how = kind_of(targets[layout.target[0] - FIRST_TARGET]), dump.options.average
    answers, margins = dump.rows.value[layout.rows], dump.margins_of(layout.rows)
    value = average_by(how, samples.entry, answers, samples.units * layout.entries, kind.is_fraction)
    value, sums = value.reshape(-1, layout.entries), _Sums(value[:0], value[:0], value[:0], layout.rows[:0])
    if isinstance(kind, Distribution):
        value, sums = _as_distributions(_giving_way(value, samples, margins), samples, layout, dump)
    return Panel(
        layout,
        targets,
        dump.questions.wordings[layout.wording],
        subgroup,
        layout.arranged(samples.average(how, value, kind)),
        answers,
        sums.total.reshape(-1, columns),
        sums.miss.reshape(-1, columns),
        sums.several.reshape(-1, columns) > 0,
        sums.completed,
        margins and _margins(layout, margins, dump.options, kind),
    )


def _giving_way(value: Floats, samples: _Samples, margins: Margins | None) -> Floats:
    if margins is None:
        return value
    room, unit = mean_by(samples.entry, margins.room, value.size), np.repeat(np.arange(len(value)), value.shape[1])
    total, is_whole = np.nansum(value, axis=1), np.isnan(value).sum(axis=1) == 0
    return nearer_to_one(value.ravel(), room, unit, total, is_whole).reshape(value.shape)


def _as_distributions(value: Floats, samples: _Samples, layout: Layout, dump: Dump) -> tuple[Floats, _Sums]:
    absent = np.isnan(value)
    value, sums, usable = _normalise(value, samples.unit, dump.rows.value[layout.rows], layout, dump)
    total = samples.mean(np.where(usable, sums, np.nan))
    return value, _Sums(
        total=np.where(np.isnan(total), samples.mean(sums), total),
        miss=samples.mean(np.where(usable, np.abs(sums - 1), np.nan)),
        several=samples.mean(1.0 * (layout.entries - absent.sum(axis=1) > 1)),
        completed=np.flatnonzero(samples.mean(1.0 * (absent & usable[:, None])) > 0),
    )


def _margins(layout: Layout, rows: Margins, options: ReadOptions, kind: Kind) -> Margins:
    entry, size = layout.slot_entry, math.prod(layout.shape)
    centre = average_by(options.average, entry, rows.centre, size, kind.is_fraction)
    pooled = pooled_margins(rows, entry, centre, repeats_by(entry, rows.centre, size) if options.noise else None)
    centre, half_width, error, noise = map(layout.arranged, vars(pooled).values())
    if isinstance(kind, Distribution):
        # An entry that was filled in has the room of all the others.
        absent = np.isnan(centre)

        def total(values: Floats) -> Floats:
            return np.asarray(np.nansum(values, axis=1, keepdims=True))

        rest = ratio(np.maximum(1 - total(centre), 0), absent.sum(axis=1, keepdims=True))
        centre, half_width = np.where(absent, rest, centre), np.where(absent, total(half_width), half_width)
        noise = np.where(absent, total(np.hypot(np.nan_to_num(error), noise)), noise)
    return Margins(centre, half_width, error, noise)


def _normalise(value: Floats, unit: Ints, answers: Floats, layout: Layout, dump: Dump) -> tuple[Floats, Floats, Mask]:
    """Each sample's distribution, filled in and divided by its sum; that sum; and whether it could be used."""
    absent = np.isnan(value)
    lacking = absent.sum(axis=1)
    usable, fill, total = complete(np.where(absent, 0, value).sum(axis=1), lacking)
    usable &= lacking < layout.entries
    off = usable & (np.round(np.abs(total - 1), SUM_DECIMALS) > MOST_OFF)
    if off.any():
        rows = np.flatnonzero(off[unit] & ~np.isnan(answers))
        sums = sum_texts(total[unit[rows]])
        advice = ", not 1. A question that allows several answers is a `probability each`."
        dump.origins.reject(dump.rows.origin[layout.rows[rows]], "this distribution sums to " + sums + advice)
    usable &= ~off
    return normalised(np.where(absent, fill[:, None], value), np.where(usable, total, np.nan)[:, None]), total, usable


def largest_variance(mean: Floats, lower: Floats, upper: Floats) -> Floats:
    """(upper - mean) × (mean - lower), the Bhatia-Davis bound; with no mean, the most that any mean allows."""
    room = np.maximum(np.stack([upper - mean, mean - lower]), 0)
    largest = np.where((room == 0).any(axis=0), 0, room).prod(axis=0)
    return np.where(np.isnan(mean), (upper - lower) ** 2 / 4, largest)


def estimated_subgroups(panels: list[Panel], shape: tuple[int, ...]) -> Mask:
    """Over [subgroup, run], whether any of the panels has an estimate."""
    estimated = np.zeros(shape, np.bool_)
    for panel in panels:
        question, column = np.nonzero(~np.isnan(panel.value).all(axis=1))
        estimated[panel.subgroup[question], panel.layout.run[column]] = True
    return estimated
