"""The first steps of every job on estimates: compile the spec, and read them."""

from collections.abc import Sequence

from ppa_lang.api.options import Judging
from ppa_lang.api.specs import compiled
from ppa_lang.estimates.estimates import Estimates, read_estimates
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.files.sources import Data
from ppa_lang.language.spec import Spec
from ppa_lang.model.stating import Leeway
from ppa_lang.text import StrPath


def read(spec: Spec | StrPath, estimates: Data | Sequence[Data], reading: ReadOptions) -> Estimates:
    return read_estimates(compiled(spec), estimates, reading)


def leeway_of(judging: Judging) -> Leeway:
    return Leeway(judging.rounded, judging.log_odds, effort=judging.effort)
