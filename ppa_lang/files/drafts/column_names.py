"""What the words in a column's name suggest that it holds."""

import re
from collections.abc import Collection

from ppa_lang.language.names import fold

OF_RUNS = {"model", "run", "forecaster", "expert", "seed", "repeat", "trial", "prompt", "temperature", "who", "user"}
OF_RUNS |= {"respondent", "question", "year", "quarter", "month", "week", "wave", "date", "time"}
OF_LABELS = {"id", "index", "row", "column", "code", "key", "fips", "zip", "rank", "grouping", "level", "depth"}
OF_LABELS |= {"unnamed"}
OF_COUNTS = {"n", "count", "num", "number", "pop", "population", "persons", "people", "freq", "frequency", "total"}
OF_A_SAMPLE = {"sample", "base", "unweighted", "respondents"}
OF_MEANS = {"mean", "average", "avg"}
OF_SPREADS = {"sd": "sd", "std": "sd", "stdev": "sd", "stddev": "sd", "var": "variance", "variance": "variance"}
OF_OTHER_STATISTICS = {"median", "quantile", "quartile", "percentile", "min", "max", "sum", "size", "lower", "upper"}
OF_OTHER_STATISTICS |= {"se", "sem", "moe", "error", "ci", "wt", "weight"}


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def has_word(name: str, words: Collection[str]) -> bool:
    """In the name of a target's outcome, such as `answer.Time`, only the target counts."""
    target, _, outcome = name.partition(".")
    is_outcome = outcome[:1].strip() and fold(outcome) not in {*OF_OTHER_STATISTICS, *OF_SPREADS, "count"}
    return any(word.rstrip("0123456789") in words for word in words_of(target if is_outcome else name))
