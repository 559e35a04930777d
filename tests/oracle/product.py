"""ppa's public API, applied to a study. `factor` changes the units, and `shuffle` seeds a new order of the rows."""

import ppa_lang as ppa
from oracle.writing import dump, known_shares, spec_text, wording


def inputs(study, factor=1, shuffle=None):
    estimates = dump(study, factor)
    if shuffle is not None:
        estimates = estimates.sample(fraction=1, shuffle=True, seed=shuffle)
    return {"spec": ppa.parse(spec_text(study, factor)), "estimates": estimates, "shares": known_shares(study)}


def check_options(study):
    return {"tolerance": study.tolerance, "rounded": study.rounded} | ({"log_odds": True} if study.log_odds else {})


def check(study, **changes):
    return ppa.check(**inputs(study, **changes), **check_options(study))


def diagnose(study, **changes):
    return ppa.diagnose(**inputs(study, **changes), **check_options(study))


def bounds(study, target, given, within):
    found = ppa.bounds(**inputs(study), target=target, given=wording(given), within=within, rounded=study.rounded)
    return found.bounds.select("outcome", "lower", "upper").rows()


def repair(study, options, **changes):
    return ppa.repair(**inputs(study, **changes), **options)


def arbitrage(study):
    return ppa.score(**inputs(study), metric="arbitrage").runs["value"].item()


def check_repaired(study, repaired, tolerance):
    """A repaired dump stands alone, so the known shares are not given again."""
    return ppa.check(ppa.parse(spec_text(study)), repaired.estimates, tolerance=tolerance)


def repair_again(study, repaired, options):
    return ppa.repair(ppa.parse(spec_text(study)), repaired.estimates, **options)


def verdicts(result):
    return dict(result.verdicts.select("target", "verdict").rows())


def radii(diagnosis):
    return dict(diagnosis.radius.select("target", "radius").rows())


def locally_violated(report):
    """The `target` of each violated check other than the joint one."""
    checks = report.checks.select("target", "kind", "status").rows()
    return {target for target, kind, status in checks if status == "violated" and kind != "joint"}


def values(repaired):
    """The repaired values by (target, given, outcome)."""
    rows = repaired.estimates.select("target", "given", "outcome", "value").rows()
    return {(target, given or "", outcome or ""): value for target, given, outcome, value in rows if value is not None}
