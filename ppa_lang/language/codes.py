"""The catalogue of what can be wrong with a spec. A code never changes its meaning."""

from enum import Enum


class Code(Enum):
    SYNTAX = "E101"
    UNCLOSED = "E102"
    UNQUOTED_NAME = "E103"
    THOUSANDS_COMMA = "E104"
    UNKNOWN_NAME = "E201"
    DUPLICATE = "E202"
    RESERVED_NAME = "E203"
    CIRCULAR_WITHIN = "E204"
    CIRCULAR_EVENT = "E205"
    GAP = "E301"
    OVERLAP = "E302"
    EMPTY_SET = "E303"
    OUTSIDE_DOMAIN = "E304"
    TOO_FEW_PARTS = "E305"
    WRONG_KIND = "E306"
    BAD_NUMBER = "E307"
    IMPOSSIBLE_SUBGROUP = "E308"
    NOT_LINEAR = "E309"
    CLASHING_RULES = "E310"
    EMPTY_SPEC = "E401"
    TOO_LARGE = "E402"
    NOTHING_TO_CHECK = "W101"
    MEAN_OF_MISSING = "W102"
    UNUSED = "W103"
    SAME_PARTITION = "W104"
    IDLE_SPLIT = "W105"
    BINS_OUT_OF_ORDER = "W106"
    CASE_TWINS = "W107"
    PRUNED = "W108"
    SAME_WORDING = "W109"
    MANY_QUESTIONS = "W110"
    BAD_IGNORE = "W111"
    COMMA_BETWEEN_VALUES = "W112"
    CONSTANT_EVENT = "W113"

    @property
    def severity(self) -> str:
        return "error" if self.value.startswith("E") else "warning"
