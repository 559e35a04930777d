"""A spec's identities for LaTeX, with amsmath. They are inline formulas, which TeX can break to fit any column."""

import re
import unicodedata
from itertools import batched

from ppa_lang.graph.constraint_graph import ConstraintGraph
from ppa_lang.output.text.equations import Equation, Notation, equations
from ppa_lang.text import printable

_UNKNOWN_CHARACTER = r"""% XeLaTeX and LuaLaTeX show a character if the font has it. Otherwise its code is shown.
\providecommand{\ppachar}[2]{\ifdefined\Umathchar\iffontchar\font\number\string"#1 #2\else[U+#1]\fi\else[U+#1]\fi}
"""
_OPENING = r"\begin{list}{}{\leftmargin=4em \itemindent=-4em}\raggedright"
_PIECE = 12

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_SYMBOLS = {
    **dict(zip("αβγδεζηθικλμνξπρστφχψω", _GREEK.split(), strict=True)),
    **dict(zip("≥≤≠≈×±→←∞", "geq leq neq approx times pm to gets infty".split(), strict=True)),
}
_SPELLED = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: rf"\ensuremath{{\{name}}}" for character, name in _SYMBOLS.items()},
    **{character: f"{character}{{}}" for character in "-!?'`"},  # These would form ligatures.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    '"': r"\texttt{\char34}",
    "−": r"\ensuremath{-}",
}
_IN_EVERY_FONT = "ßæÆøØœŒłŁ–—‘’“”£€°¿¡…"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
"""Those that pdfLaTeX can put on a Latin letter without any package."""
_LAST_LATIN = "\u017f"


def explanation_latex(graph: ConstraintGraph) -> str:
    notation = Notation(_figure, product=r"{}\,\allowbreak {}", squared="{}^2")
    defined = [each for each in graph.spec.targets.values() if each.definition]
    events = [Equation(_figure("P", each.name), [_figure("P", each.text)]) for each in defined]
    if not (items := [_item(each) for each in (*equations(graph, notation), *events)]):
        return "% This spec has no identities.\n"
    text = "\n".join([_OPENING, *items, "\\end{list}\n"])
    return _UNKNOWN_CHARACTER + text if r"\ppachar" in text else text


def _item(equation: Equation) -> str:
    """Each term starts a line."""
    first, *others = equation.terms
    lines = [rf"\item ${equation.left}$", f"${{}}= {first}$", *(f"${{}}+ {term}$" for term in others)]
    return " \\\\\n  ".join(lines)


def _figure(function: str, of: str, given: str = "") -> str:
    return rf"\operatorname{{{function}}}(" + r" \mid ".join(_text(each) for each in (of, given) if each) + ")"


def _text(text: str) -> str:
    """A line may break between conditions, and between the words of a long one."""
    conditions = re.split("(?<=&) ", unicodedata.normalize("NFC", printable(text)))
    words = [word for each in conditions for word in (each.split(" ") if len(each) > 2 * _PIECE else [each])]
    return r"\ \allowbreak ".join(map(_word, words))


def _word(word: str) -> str:
    """A line may break inside a word that is long, or that may be spelled out in codes, though TeX prefers a space."""
    characters = [_character(each) for each in word]
    if any(each.startswith(r"\ppachar") for each in characters):
        size = 1
    else:
        size = _PIECE if len(word) > 2 * _PIECE else 2 * _PIECE
    pieces = batched(characters, size, strict=False)
    return r"\penalty1000 ".join(rf"\text{{{''.join(piece)}}}" for piece in pieces)


def _character(character: str) -> str:
    if character in _SPELLED:
        return _SPELLED[character]
    decomposed = unicodedata.normalize("NFD", character)
    letter, marks = decomposed[0], decomposed[1:]
    is_latin = letter.isascii() and character <= _LAST_LATIN and all(each in _ACCENTS for each in marks)
    return character if is_latin or character in _IN_EVERY_FONT else rf"\ppachar{{{ord(character):04X}}}{{{character}}}"
