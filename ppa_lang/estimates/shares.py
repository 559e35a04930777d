"""The estimates of shares, as arrays over runs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, find, number, offsets, ratio, spans
from ppa_lang.estimates.averaging import Repeats, average_by, complete, mean_by, normalised, repeats_by
from ppa_lang.estimates.invalid import sum_texts
from ppa_lang.estimates.margins import Margins, nearer_to_one, pooled_margins
from ppa_lang.estimates.panels import check_figures
from ppa_lang.estimates.rows import Dump
from ppa_lang.estimates.share_partitions import SharePartitions, find_partitions, full_wordings
from ppa_lang.estimates.share_rows import COUNTED, KNOWN, ShareQuestions, ShareRows
from ppa_lang.graph.constraint_graph import ConstraintGraph
from ppa_lang.graph.tables import including

_LEVELS = 8
"""The most rounds in which shares with margins are moved towards a sum of 1."""
_SETTLED = 1e-15
"""A round that moves no share by more has changed only last digits."""
_CENSUS_MOST_OFF = {KNOWN: 0.05, KNOWN | COUNTED: 0.005}
"""What rounding can explain, in published shares and in published counts."""


@dataclass(frozen=True)
class ShareSums:
    """Over [partition, run]: the mean of the samples' sums and of their misses of 1."""

    question: Ints
    """One question of each partition."""
    of_question: Ints
    """The partition of each question that the dump names."""
    size: Ints
    parts: Ints
    total: Floats
    miss: Floats
    filled: Mask
    """Whether every sample had an entry filled in."""


@dataclass(frozen=True)
class Shares:
    """Question q asks which share of the subgroup `base[q]` the subgroup `part[q]` is."""

    questions: ShareQuestions
    base: Ints
    part: Ints
    value: Floats
    """Over [question, run]; NaN where there is no estimate."""
    sums: ShareSums
    answers: ShareRows
    slot: Ints
    """For each of the answers, question × runs + run."""
    filled_slot: Ints
    filled_beside: Ints
    """The entries that were filled in, and for each a row of its partition."""
    margins: Margins | None
    """Over [question, run]. Those of counts are in members."""

    @property
    def known(self) -> Mask:
        return (self.questions.source & KNOWN) > 0

    @property
    def counted(self) -> Mask:
        return (self.questions.source & COUNTED) > 0

    @cached_property
    def answered(self) -> Mask:
        """Over [question, run]. The other values were filled in."""
        answered = np.zeros(self.value.size, np.bool_)
        answered[self.slot[~np.isnan(self.answers.value)]] = True
        return answered.reshape(self.value.shape)

    @cached_property
    def partition(self) -> Ints:
        """Of each question; of one that the dump does not name, any."""
        return np.resize(self.sums.of_question, len(self.base))

    @property
    def normalised(self) -> Mask:
        """Over [partition, run], whether all its parts were stated, and divided by their sum."""
        return np.asarray(~np.isnan(self.sums.miss) & ~self.sums.filled)

    @cached_property
    def counts(self) -> Floats:
        """Over [question, run], the mean of the stated counts behind each share; NaN where there are none."""
        slot = self.slot[len(self.slot) - len(self.answers.count) :]
        return mean_by(slot, self.answers.count, self.value.size).reshape(self.value.shape)

    @cached_property
    def reach(self) -> Floats:
        """Over [question, run], how far each share may lie from its value because of its margin."""
        if self.margins is None:
            return np.zeros((1, 1))
        of_counts = ratio(self.margins.room * self.value, self.counts, 0)
        return np.nan_to_num(np.where(self.counted[:, None], of_counts, self.margins.reach(self.value)))

    @cached_property
    def wordings(self) -> Ints:
        """Each part's conditions, in the order in which they were put."""
        return full_wordings(self.questions.given, self.questions.outcome)

    @cached_property
    def repeats(self) -> Repeats:
        flat = repeats_by(self.slot, self.answers.value, self.value.size)
        return Repeats(*(each.reshape(self.value.shape) for each in flat))


def average_shares(graph: ConstraintGraph, dump: Dump, answers: ShareRows) -> tuple[ConstraintGraph, Shares]:
    runs, run = dump.run_count, dump.rows.run[answers.rows]
    partitions = find_partitions(graph.space, answers.questions)
    check_figures(max(len(partitions.parts), len(answers.questions.source), len(graph.identities.child)), runs)
    there = np.flatnonzero(~np.isnan(answers.value))
    unit, first = number(run[there], dump.rows.sample[answers.rows[there]])
    run_of_unit = run[there[first]]
    entry, first = number(unit, answers.question[there])
    margins, is_estimate = dump.margins_of(answers.rows), partitions.questions.source == 0
    of_entry = answers.question[there[first]]
    value = _averaged(dump, entry, answers.value[there], is_estimate[of_entry])
    samples = _Samples(partitions, unit[first], of_entry, value)
    if margins is not None:
        room = mean_by(entry, margins.room[there], len(first)) * is_estimate[of_entry]
        samples = _giving_way(partitions, samples, room)
    row_of_entry = answers.rows[there[first]]
    hopeless = _reject_sums(dump, samples, answers.rows[there], samples.instance_of_entry[entry])
    unit, question, value, beside = samples.normalised(hopeless)

    # Of the parts that the dump does not name, only those that were filled in become questions.
    kept = np.zeros(len(partitions.questions.source), np.bool_)
    kept[: len(answers.questions.source)] = kept[question] = True
    renumbered = np.where(kept, np.cumsum(kept) - 1, -1)
    questions, count = partitions.questions.take(np.flatnonzero(kept)), int(kept.sum())
    slot = renumbered[question] * runs + run_of_unit[unit]
    space = graph.space
    base = space.narrow(space.everyone(count), questions.given)[0]
    graph, subgroups = including(graph, np.concatenate([base, space.narrow(base, questions.outcome)[0]]))

    sums = _sums(partitions, samples, hopeless, run_of_unit, runs, parts=renumbered[partitions.parts])
    pooled = mean_by(slot, value, count * runs).reshape(count, runs)
    if dump.options.average != "mean":
        other = _averaged(dump, slot, value, np.repeat(is_estimate[kept], runs)).reshape(count, runs)
        pooled = _adding_up(other, pooled, sums.parts, sums.size, is_whole=~np.isnan(sums.miss))
    slot_of_answer = answers.question * runs + run
    return graph, Shares(
        questions=questions,
        base=subgroups[:count],
        part=subgroups[count:],
        value=pooled,
        sums=sums,
        answers=answers,
        slot=slot_of_answer,
        filled_slot=slot[len(slot) - len(beside) :],
        filled_beside=row_of_entry[beside],
        margins=margins and _margins(dump, margins, slot_of_answer, is_estimate[kept], (count, runs)),
    )


def _reject_sums(dump: Dump, samples: _Samples, rows: Ints, instance_of_row: Ints) -> Mask:
    """Rejects the rows of the instances that sum to 0, or in a census, too far from 1. Returns which those are."""
    by_source = np.array([_CENSUS_MOST_OFF.get(source, np.inf) for source in range((KNOWN | COUNTED) + 1)])
    too_far = np.abs(samples.total - 1) > by_source[samples.source]
    hopeless: Mask = samples.usable & ((samples.total == 0) | too_far)
    if len(bad := np.flatnonzero(hopeless[instance_of_row])):
        cause = "the shares of this partition sum to " + sum_texts(samples.total[instance_of_row[bad]]) + ", not 1"
        dump.origins.reject(dump.rows.origin[rows[bad]], cause)
    return hopeless


def _sums(
    partitions: SharePartitions, samples: _Samples, dropped: Mask, run_of_unit: Ints, runs: int, parts: Ints
) -> ShareSums:
    """Of the dump's own shares. Known ones are not scored."""
    scored = np.flatnonzero(samples.usable & ~dropped & ((samples.source & KNOWN) == 0))
    place = samples.partition[scored] * runs + run_of_unit[samples.unit[scored]]

    def mean(values: Floats) -> Floats:
        return mean_by(place, values[scored], len(partitions.first) * runs).reshape(-1, runs)

    return ShareSums(
        question=partitions.first,
        of_question=partitions.of_question,
        size=partitions.size,
        parts=parts,
        total=mean(samples.total),
        miss=mean(np.abs(samples.total - 1)),
        filled=mean((samples.absent == 0).astype(np.float64)) == 0,
    )


def _giving_way(partitions: SharePartitions, samples: _Samples, room: Floats) -> _Samples:
    """A partition may borrow entries from another, which gives way too, so each level takes a round."""
    unit, question, typed = samples.entries
    value = typed
    for _ in range(_LEVELS):
        own = add_by(samples.instance_of_entry, typed - value, len(samples.total))
        total = samples.total - samples.fill + own
        moved = np.where(
            room > 0, nearer_to_one(typed, room, samples.instance_of_entry, total, samples.absent == 0), typed
        )
        if np.allclose(moved, value, rtol=0, atol=_SETTLED):
            break
        samples = _Samples(partitions, unit, question, value := moved)
    return samples


def _averaged(dump: Dump, groups: Ints, values: Floats, is_estimate: Mask) -> Floats:
    """`is_estimate` is over the groups. Counts and known shares take the mean, which keeps their sums."""
    mean = mean_by(groups, values, len(is_estimate))
    if dump.options.average == "mean":
        return mean
    return np.where(is_estimate, average_by(dump.options.average, groups, values, len(mean), True), mean)


def _adding_up(value: Floats, mean: Floats, parts: Ints, size: Ints, is_whole: Mask) -> Floats:
    """Only the mean of partitions is sure to be one. `is_whole` is over [partition, run]."""
    partition = np.repeat(np.arange(len(size)), size)
    total = add_by(partition, np.where(parts[:, None] < 0, np.nan, value[parts]), len(size))
    entry, run = np.nonzero((is_whole & ~np.isnan(total))[partition])
    own, total, whole = value[parts[entry], run], total[partition[entry], run], value.copy()
    whole[parts[entry], run] = np.where(total > 0, normalised(own, total), mean[parts[entry], run])
    return whole


def _margins(dump: Dump, rows: Margins, slot: Ints, is_estimate: Mask, shape: tuple[int, int]) -> Margins:
    centre = _averaged(dump, slot, rows.centre, np.repeat(is_estimate, shape[1]))
    repeats = repeats_by(slot, rows.centre, len(centre)) if dump.options.noise else None
    return pooled_margins(rows, slot, centre, repeats).map(lambda each: each.reshape(shape))


class _Samples:
    """An *entry* is one sample's answer to a question, and an *instance* one sample's partition."""

    def __init__(self, partitions: SharePartitions, unit: Ints, question: Ints, value: Floats) -> None:
        self.entries = unit, question, value
        self.instance_of_entry, self.first_entry = number(unit, partitions.of_question[question])
        self.unit, self.partition = unit[self.first_entry], partitions.of_question[question[self.first_entry]]
        self.source = partitions.questions.source[partitions.first[self.partition]]
        size, count = partitions.size[self.partition], len(self.first_entry)
        check_figures(int(size.sum()), 1)
        self.instance, part = spans(offsets(partitions.size)[self.partition], size)
        self.question = partitions.parts[part]
        width = len(partitions.questions.source)
        self.entry = find(unit * width + question, self.unit[self.instance] * width + self.question)
        self.present = present = self.entry >= 0
        self.absent = size - np.bincount(self.instance[present], minlength=count)
        self.usable, self.fill, self.total = complete(
            add_by(self.instance[present], value[self.entry[present]], count), self.absent
        )
        self.usable &= size > 0

        # An entry that two levels share is normalised with its own if that is complete, else with those that are.
        complete_part = (self.usable & (self.absent == 0))[self.instance]
        self.lent = np.flatnonzero(complete_part & (self.absent[self.instance_of_entry] > 0)[self.entry])
        self.lenders = np.bincount(self.entry[self.lent], minlength=len(value))
        self.usable &= np.bincount(self.instance_of_entry[self.lenders == 0], minlength=count) > 0
        self.size = size

    def normalised(self, dropped: Mask) -> tuple[Ints, Ints, Floats, Ints]:
        """The unit, question and value of every entry and then of every filled one; an entry beside each of those."""
        unit, question, value = self.entries
        total = np.where(dropped, np.nan, np.where(self.usable, self.total, 1))
        divisor = total[self.instance_of_entry]
        if len(self.lent):
            borrowed = ratio(add_by(self.entry[self.lent], total[self.instance[self.lent]], len(value)), self.lenders)
            divisor = np.where(self.lenders > 0, borrowed, divisor)
        filled, fill = self._filled(total, dropped)
        instance = self.instance[filled]
        return (
            np.concatenate([unit, self.unit[instance]]),
            np.concatenate([question, self.question[filled]]),
            np.concatenate([normalised(value, divisor), fill]),
            self.first_entry[instance],
        )

    def _filled(self, total: Floats, dropped: Mask) -> tuple[Ints, Floats]:
        """The absent parts that get a value. Where several partitions offer one, it is the mean of the smallest's."""
        offers = np.flatnonzero(~self.present & (self.usable & ~dropped)[self.instance])
        offers = offers[np.argsort(self.size[self.instance[offers]], kind="stable")]
        instance = self.instance[offers]
        part, first = number(self.unit[instance], self.question[offers])
        smallest = self.size[instance] == self.size[instance[first]][part]
        offered = normalised(self.fill[instance], total[instance])
        return offers[first], mean_by(part[smallest], offered[smallest], len(first))
