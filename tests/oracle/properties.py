"""What ppa must agree with the oracle on.

Each property takes a seed. It raises `DisagreementError`, or returns the kind of case that it compared, or None if
the oracle has no opinion.
"""

import math
from functools import wraps

from oracle import cases, product, repairs
from oracle.claims import is_linear
from oracle.estimates import empty_cells, normalised
from oracle.variances import refutes_sds
from oracle.witnesses import EXACT, INFINITE, bounds, can_pass, has_witness, largest_radius, radius
from oracle.worlds import TYPICAL
from oracle.writing import POWERS, midpoints, row_key

TIE = 1e-6  # no verdict is held against a radius this near the tolerance
AGREEMENT = 1e-5  # of radii, bounds and repairs, in their own unit
KL_AGREEMENT = 1e-4  # the oracle's exponential cones are solved less exactly
PROMISE = 1e-6  # what docs/repair.md promises of a repaired dump
FAULTY = {"inconsistent", "undecided"}

PROPERTIES = {}


class DisagreementError(AssertionError):
    pass


def require(condition, message):
    if not condition:
        raise DisagreementError(message)


def on(make_case, suffix=""):
    """Registers a comparison as a property of the seed. Its `case` gives what a seed stands for."""

    def register(compare):
        @wraps(compare)
        def of_seed(seed):
            case = make_case(seed)
            return compare(case.study, case.options) if case.study.questions else None

        of_seed.case = make_case
        PROPERTIES[compare.__name__ + suffix] = of_seed
        return of_seed

    return register


@on(cases.exact_study)
def truth_is_accepted(study, _):
    """A true population's figures are never inconsistent or undecided."""
    report = product.check(study)
    verdicts = product.verdicts(report)
    faulty = {"inconsistent"} if may_be_undecided(study) else FAULTY
    require(not faulty & set(verdicts.values()), f"true figures are judged {verdicts}")
    if "undecided" in verdicts.values():
        return "undecided"
    require(report.consistent == ("consistent" in verdicts.values()), f"consistent is {report.consistent}: {verdicts}")
    return "consistent" if report.consistent else "untested"


def may_be_undecided(study):
    """Sds are judged at one choice of the means and shares, and margins leave that choice open."""
    loose = [q for q in study.questions if q.margins and (q.target in ("share", "count") or q.parts == ("mean",))]
    return bool(loose) and any(question.is_spread for question in study.questions)


@on(cases.exact_without_sds)
def truth_without_sds_is_accepted(study, options):
    return truth_is_accepted.__wrapped__(study, options)


@on(cases.hidden_fault)
def refuted_is_not_consistent(study, _):
    """What the oracle refutes is never consistent, nor passed over as untested."""
    report, t = product.check(study), study.tolerance + TIE
    verdicts = product.verdicts(report)
    by_figures = [names for names in [frozenset(), *study.families] if not has_witness(study, names, t)]
    by_sds = [study.related(target.name) for target in study.design.targets if refutes_sds(study, target.name, t)]
    for names in by_figures + by_sds:
        own = {verdict for name, verdict in verdicts.items() if study.related(name) >= names}
        seen = set(verdicts.values()) if frozenset() in by_figures else own
        require("consistent" not in own and seen & FAULTY, f"{label(names)} is refuted, but judged {verdicts}")
        require(not report.consistent, f"{label(names)} is refuted, but the report is consistent")
    if by_figures:
        return "refuted, and locally" if product.locally_violated(report) else "refuted as a whole only"
    return "refuted by sds" if by_sds else "not refuted"


def all_linear(study):
    return all(is_linear(study, names) for names in study.families)


def label(names):
    return " and ".join(sorted(names)) or "share"


@on(cases.close_call)
def witnessed_is_not_inconsistent(study, _):
    """With no violated local check and a witness, the verdict is not inconsistent."""
    report = product.check(study)
    violated, everything = product.locally_violated(report), {target.name for target in study.design.targets}
    kind = None
    for name, verdict in product.verdicts(report).items():
        names = study.related(name)
        if violated - (everything - names) or not is_linear(study, names):
            continue
        if has_witness(study, names, study.tolerance - TIE):
            require(verdict != "inconsistent", f"{name} has a witness and passes its local checks, but is {verdict}")
            is_close = not has_witness(study, names, study.tolerance / 4)
            kind = "radius near the tolerance" if is_close else kind or "radius far below the tolerance"
    return kind


@on(cases.without_sds)
def radius_matches(study, _):
    """Each radius is the oracle's. Two programs, one on either side of it, settle that without a bisection."""
    if not all_linear(study):
        return None
    radii = {name: found for name, found in product.radii(product.diagnose(study)).items() if found is not None}
    cap = largest_radius(study)
    for name, found in radii.items():
        names = study.related(name)
        is_enough = found >= cap - AGREEMENT or has_witness(study, names, found + AGREEMENT)
        is_least = found <= AGREEMENT or not has_witness(study, names, found - AGREEMENT)
        if not (found <= cap and is_enough and is_least):
            raise DisagreementError(f"{name} has radius {found:.7f}, the oracle {radius(study, names):.7f}")
    largest = max(radii.values(), default=0)
    for names in [frozenset(), *study.families]:
        is_covered = names & set(radii) or largest >= cap - AGREEMENT or has_witness(study, names, largest + AGREEMENT)
        require(is_covered, f"{label(names)} has no radius, though it needs more than any in {radii}")
    return "above the tolerance" if largest >= study.tolerance else "below the tolerance"


@on(cases.bounded_question)
def bounds_match(study, options):
    """The bounds of a question are the oracle's."""
    name, given, t = options["target"], options["given"], max(options["within"], EXACT)
    names, target = study.related(name), study.design.target(name)
    is_asked = any(question.target == name for question in study.questions)
    if not is_asked or not is_linear(study, names) or study.design.subgroup(given) <= empty_cells(study):
        return None
    if not has_witness(study, names, 0.99 * t) or not can_pass(study, name, given, target.parts[0], t, -INFINITE, 1):
        return None
    rows = product.bounds(study, **options)
    require(len(rows) == len(target.parts), f"bounds has the rows {rows}")
    for outcome, lower, upper in rows:
        question = (study, name, given, outcome or target.parts[0], t)
        if not (is_bound(question, lower, -1) and is_bound(question, upper, 1)):
            raise DisagreementError(f"{name} {outcome or ''} has bounds {lower, upper}, the oracle {bounds(*question)}")
    return "of a mean" if target.kind == "numeric" else "of a probability"


def is_bound(question, end, sign):
    """Whether witnesses come up to this end, and none passes it."""
    if end is None or math.isinf(end):
        return can_pass(*question, sign * INFINITE, sign)
    *_, part, t = question
    margin = AGREEMENT * (max(TYPICAL, abs(end)) if part == "mean" else 1)
    if part == "" and 0 < end < 1 and t > EXACT:
        margin = min(margin, rare_leeway(end))
    return can_pass(*question, end - sign * margin, sign) and not can_pass(*question, end + sign * margin, sign)


@on(cases.known_population)
def repair_matches(study, options):
    """With every share known, the repair is the oracle's. Under l1 only the length of the move is unique."""
    repaired, kind = product.repair(study, options), None
    require(repaired.complete, f"repair leaves out {repaired.left_out.rows()}")
    written = product.values(repaired)
    for names in study.families:
        if (expected := repairs.repair(study, names, **options)) is None:
            continue
        figures = repairs.figures_of(study, names)
        keys, stated = [row_key(figure.question, figure.part) for figure in figures], [f.value for f in figures]
        require(set(keys) <= set(written), f"repair does not write {sorted(set(keys) - set(written))}")
        unit = repairs.unit_of(study, names, options["distance"])
        margin = unit * (KL_AGREEMENT if options["distance"] == "kl" else AGREEMENT)
        if options["distance"] == "l1":
            found, least = length([written[key] for key in keys], stated), length(expected, stated)
            require(abs(found - least) <= margin, f"{label(names)} moves by {found} in all, the oracle by {least}")
        else:
            for key, value in zip(keys, expected):
                require(abs(written[key] - value) <= margin, f"{key} becomes {written[key]}, the oracle has {value}")
        kind = "moved" if length(expected, stated) > 10 * margin else kind or "not moved"
    return kind


def length(values, stated):
    return sum(abs(value - origin) for value, origin in zip(values, stated))


@on(cases.any_repair)
def repaired_is_consistent(study, options):
    """A repaired dump has no inconsistent or undecided verdict at 1e-6, and a second repair moves nothing."""
    repaired = product.repair(study, options)
    if not repaired.complete:
        return None
    verdicts = product.verdicts(product.check_repaired(study, repaired, PROMISE))
    require(not FAULTY & set(verdicts.values()), f"the repaired dump is judged {verdicts}")
    once = product.values(repaired)
    require_same(once, product.values(product.repair_again(study, repaired, options)), "a second repair")
    return "moved" if differences(stated_values(study), once) else "not moved"


def stated_values(study):
    return {(target, given, outcome): value for target, given, outcome, value in midpoints(study).rows()}


def differences(before, after):
    """The keys whose value is lost or changed. For a figure near 0 or 1, a change counts relative to that end."""
    return [key for key, value in before.items() if key not in after or abs(after[key] - value) > leeway(key, value)]


def leeway(key, value):
    target, _, outcome = key
    if target == "count" or outcome in POWERS:
        return PROMISE * max(abs(value), 1)
    return min(PROMISE, rare_leeway(value))


def rare_leeway(probability):
    """Three digits of the distance to the nearer end, and what floats lose at the end itself."""
    return 1e-3 * min(probability, 1 - probability) + 1e-12


def require_same(before, after, cause):
    for key in differences(before, after):
        raise DisagreementError(f"{cause} takes {key} from {before[key]} to {after.get(key)}")


@on(cases.exact_repair)
def exact_is_unchanged(study, options):
    """A true population's figures come back as they are."""
    repaired = product.repair(study, options)
    written, left_out = product.values(repaired), set(repaired.left_out["target"])
    stated = {key: value for key, value in stated_values(study).items() if key[0] not in left_out or key in written}
    require_same(stated, written, "repair")
    return "complete" if repaired.complete else "partly left out"


@on(cases.unforced_repair)
def no_certainty_is_invented(study, _):
    """The default repair writes no 0 or 1 for a probability or share that is stated inside (0, 1)."""
    names = {"share"} | {target.name for target in study.design.targets if target.kind == "probability"}
    # A share of 0.99 beside one of 0 is read as 1, so it is a certainty before any repair.
    read = {
        row_key(question, part): value
        for question in study.questions
        for part, value in zip(question.parts, normalised(question))
    }
    uncertain = [
        key
        for key, value in stated_values(study).items()
        if key[0] in names and 0 < value < 1 and read[key] not in (0, 1)
    ]
    default, squares = (product.values(product.repair(study, options)) for options in ({}, {"distance": "l2"}))
    for key in uncertain:
        require(0 < default.get(key, 0.5) < 1, f"{key} becomes {default.get(key)}")
    return "least squares invents one" if any(squares.get(key) in (0, 1) for key in uncertain) else "neither does"


@on(cases.any_study)
def check_and_diagnose_agree(study, _):
    """Both give the same verdicts. `diagnose` may stop at a rule across subgroups of unknown size, so those are out."""
    if not all_linear(study):
        return None
    report, diagnosis = product.check(study), product.diagnose(study)
    checked, diagnosed = product.verdicts(report), product.verdicts(diagnosis)
    require(checked == diagnosed, f"check says {checked}, diagnose {diagnosed}")
    require(report.consistent == diagnosis.consistent, "check and diagnose differ in `consistent`")
    return "consistent" if report.consistent else "not consistent"


@on(cases.with_units)
def units_and_order_change_nothing(study, _):
    """Other units and another order of the rows leave the verdicts, radii and repair as they are."""
    verdicts, radii, repaired = results(study, 1, None)
    for shuffle, factor in enumerate((1e-12, 1e12)):
        new_verdicts, new_radii, new_repaired = results(study, factor, shuffle)
        cause = f"shuffling, and a factor of {factor:g},"
        require(new_verdicts == verdicts, f"{cause} takes the verdicts from {verdicts} to {new_verdicts}")
        is_same = radii.keys() == new_radii.keys() and all(abs(radii[k] - new_radii[k]) <= AGREEMENT for k in radii)
        require(is_same, f"{cause} takes the radii from {radii} to {new_radii}")
        require(new_repaired.keys() == repaired.keys(), f"{cause} changes which rows repair writes")
        require_same(repaired, new_repaired, cause)
    return "inconsistent" if "inconsistent" in verdicts.values() else "not inconsistent"


def results(study, factor, shuffle):
    """Verdicts, radii and repaired values, the last in the original units."""
    changes = {"factor": factor, "shuffle": shuffle}
    radii = product.radii(product.diagnose(study, **changes)) if all_linear(study) else {}
    repaired = product.values(product.repair(study, {}, **changes))
    return (
        product.verdicts(product.check(study, **changes)),
        {name: found for name, found in radii.items() if found is not None},
        {key: value / factor ** POWERS.get(key[2], 0) for key, value in repaired.items()},
    )
