"""Compares ppa with the oracle on a range of seeds, or shows what one seed stands for."""

import argparse
import sys
from collections import Counter

from oracle.catalogue import PROPERTIES
from oracle.product import check_options
from oracle.properties import DisagreementError
from oracle.sizes import SIZES
from oracle.writing import dump, known_shares, spec_text

USAGE = "python -m oracle FIRST LAST [PROPERTY ...]\n       python -m oracle --show SEED PROPERTY"


def main():
    parser = argparse.ArgumentParser(usage=USAGE, description=__doc__, epilog="properties: " + ", ".join(PROPERTIES))
    parser.add_argument("--show", action="store_true", help="print the spec, dump and options")
    parser.add_argument("--size", choices=SIZES, default="small", help="have ppa work as it does at this size")
    parser.add_argument("words", nargs="+", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    count = 1 if arguments.show else 2
    seeds, names = arguments.words[:count], arguments.words[count:]
    if len(seeds) < count or not all(map(str.isdecimal, seeds)) or (arguments.show and len(names) != 1):
        parser.error("expected two seeds, or --show with a seed and a property")
    if unknown := [name for name in names if name not in PROPERTIES]:
        parser.error(f"no property {unknown[0]}; choose from {', '.join(PROPERTIES)}")
    if arguments.show:
        show(PROPERTIES[names[0]].case(int(seeds[0])))
        return 0
    with SIZES[arguments.size]():
        tallies = {name: tally(name, range(int(seeds[0]), int(seeds[1]) + 1)) for name in names or PROPERTIES}
    for name, (kinds, failures) in tallies.items():
        sides = ", ".join(f"{kind}: {count}" for kind, count in kinds.most_common())
        print(f"{name}: {kinds.total() + failures} compared, {kinds.total()} agreed ({sides})")
    return int(any(failures for _, failures in tallies.values()))


def tally(name, seeds):
    """The kinds of case that agreed, and how many did not. An error counts as a disagreement."""
    kinds, failures = Counter(), 0
    for seed in seeds:
        try:
            if kind := PROPERTIES[name](seed):
                kinds[kind] += 1
        except Exception as error:
            failures += 1
            message = " ".join((str(error) if isinstance(error, DisagreementError) else repr(error)).split())
            print(f"{name} {seed}: {message[:300]} [{features(PROPERTIES[name].case(seed))}]", flush=True)
    return kinds, failures


def features(case):
    return ", ".join(sorted(case.study.features) + [f"{name}={value}" for name, value in case.options.items()])


def show(case):
    print(f"# features: {features(case)}\n# options: {check_options(case.study) | case.options}")
    print(f"\n# spec\n{spec_text(case.study)}\n# dump\n{dump(case.study).write_csv(quote_style='never')}")
    if case.study.known:
        print(f"# known shares\n{known_shares(case.study).write_csv(quote_style='never')}")


if __name__ == "__main__":
    sys.exit(main())
