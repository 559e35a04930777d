"""Every property by name. Most comparisons are made again on studies with events, and on studies with margins."""

from functools import partial
from inspect import unwrap

from oracle import cases, properties, repair_properties
from oracle.generator import event_study, margin_study
from oracle.properties import PROPERTIES, on

__all__ = ["PROPERTIES"]

WITH_BOTH = {
    properties.truth_is_accepted: cases.exact_study,
    properties.refuted_is_not_consistent: cases.without_sds,
    properties.witnessed_is_not_inconsistent: cases.close_call,
    properties.radius_matches: cases.without_sds,
    properties.repaired_is_consistent: cases.any_repair,
    repair_properties.repaired_has_a_witness: cases.any_repair,
}
WITH_EVENTS = {
    properties.bounds_match: cases.bounded_question,
    properties.repair_matches: cases.known_population_without_conditions,
    properties.exact_is_unchanged: cases.exact_repair,
}

for compare, make_case in (WITH_BOTH | WITH_EVENTS).items():
    on(partial(make_case, draw=event_study), "_with_events")(unwrap(compare))
for compare, make_case in WITH_BOTH.items():
    on(partial(make_case, draw=margin_study), "_with_margins")(unwrap(compare))
