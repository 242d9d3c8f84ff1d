"""A table for a paper. It compiles with pdfLaTeX, and needs no package."""

import unicodedata
from collections.abc import Sequence

_SPELLED = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    '"': "''",
    "…": r"\dots{}",
    "±": r"$\pm$",
    "²": "$^2$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    # At the start of a row, these would be taken for an option of the line break before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    **{special: "\\" + special for special in "&%$#_{}"},
}
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"', "\u0327": "c"}
_GREEK_CAPITALS = ("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega")


def table(heads: Sequence[str], rows: Sequence[Sequence[str]], caption: str) -> str:
    """All text is plain. The first column holds names, and the others numbers."""
    lines = [
        r"\begin{table}",
        r"  \centering",
        r"  \begin{tabular}{l" + "r" * (len(heads) - 1) + "}",
        r"    \hline",
        _row([_text(head) for head in heads]),
        r"    \hline",
        *(_row([_text(name), *map(_figure, figures)]) for name, *figures in rows),
        r"    \hline",
        r"  \end{tabular}",
        r"  \caption{" + _text(caption) + "}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _row(cells: Sequence[str]) -> str:
    return "    " + " & ".join(cells) + r" \\"


def _figure(text: str) -> str:
    return _text(text).replace("-", "$-$")


def _text(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _character(character: str) -> str:
    if character in _SPELLED or character.isascii():
        return _SPELLED.get(character, character)
    decomposed = unicodedata.normalize("NFKD", character)
    letter, marks = decomposed[0], decomposed[1:]
    if letter.isascii() and letter.isalpha() and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{letter}}}"
    # Unicode spells lambda without the b.
    name = unicodedata.name(letter, "").replace("LAMDA", "LAMBDA").split()
    if "\u03b1" <= letter <= "\u03c9" and name[-1] != "OMICRON":
        return f"$\\{name[-1].lower()}$"
    if "\u0391" <= letter <= "\u03a9" and name and name[-1].title() in _GREEK_CAPITALS:
        return f"$\\{name[-1].title()}$"
    # pdfLaTeX stops at a character that it has no font for.
    return f"U+{ord(character):04X}"
