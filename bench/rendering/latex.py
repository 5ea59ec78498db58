"""Tables and figures as LaTeX floats. A table needs only booktabs, and any text stays text."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

from pylatexenc.latexencode import unicode_to_latex

from bench.rendering.sheets import Entry, Sheet

_MOST_COLUMNS, _MOST_LINES = 7, 42  # of one float; a larger table continues in another
_COLUMN, _PAGE = 66, 104  # the characters across each, in small type
_OURS = {
    "|": r"\textbar{}", "`": r"\`{}", "\u00d7": r"$\times$", "\u221a": r"$\surd$",
    "\u2212": "$-$", "\u2713": r"$\surd$", "±": r"$\pm$", "µ": r"$\mu$", "°": r"$^\circ$",
    "\u025b": r"$\varepsilon$",
}  # fmt: skip
# pylatexenc also writes commands of other packages and font encodings, which would not compile.
_BUILT_IN = re.compile(
    r"[cuvrHdbijlLoO]|ss|ae|AE|oe|OE|aa|AA|ensuremath|leq?|geq?|neq|approx|infty|cdot|sim"
    r"|(right|left)arrow|text(backslash|ascii(tilde|circum)|e[mn]dash|quote(dbl)?(left|right))"
    r"|textellipsis|alpha|beta|[gG]amma|[dD]elta|(var)?epsilon|zeta|eta|[tT]heta|iota|kappa"
    r"|[lL]ambda|mu|nu|[xX]i|[pP]i|rho|[sS]igma|tau|(var)?[pP]hi|chi|[pP]si|[oO]mega"
)
# Without graphicx, a table that is too wide stays so.
_FIT = (
    r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"
    r"\usebox0"
)


def escaped(text: str) -> str:
    """A character that plain LaTeX cannot set is written as its code point."""
    words = " ".join(unicodedata.normalize("NFC", text).split())
    # The braces keep -- and ,, from becoming ligatures.
    return re.sub(r"([-,])(?=\1)", r"\1{}", "".join(map(_character, words)))


def figure(name: str, caption: str) -> str:
    graphic = rf"\includegraphics[width=\linewidth,height=.8\textheight,keepaspectratio]{{{name}}}"
    body = [graphic, rf"\caption{{{escaped(caption)}}}", rf"\label{{fig:{name}}}"]
    return "% Needs \\usepackage{graphicx}.\n" + _float("figure", body)


def table(sheet: Sheet, scale: str) -> str:
    floats: list[str] = []
    for columns, rows in product(_column_blocks(sheet), _row_blocks(sheet)):
        kinds = [sheet.kinds[column] for column in columns]
        headings = [Entry(sheet.headings[column]) for column in columns]
        cells = [headings, *([row[column] for column in columns] for row in rows)]
        widths = _widths(cells, kinds)
        title = f"{sheet.title}{' (continued)' * bool(floats)}. {scale}"
        body = [rf"\caption{{{escaped(title)}}}"]
        body += [rf"\label{{tab:{sheet.name}}}"] * (not floats)
        body += [r"\smallskip\footnotesize\setlength{\tabcolsep}{4pt}\sbox0{%"]
        body += [*_tabular(cells, kinds, widths), f"}}{_FIT}"]
        if notes := escaped(" ".join(sheet.notes)):
            body.append(rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {notes}}}")
        floats.append(_float("table*" if sum(widths) > _COLUMN else "table", body))
    needs = "% Needs \\usepackage{booktabs}. With graphicx too, it shrinks to fit the line.\n"
    return needs + "\n".join(floats)


@cache
def _character(character: str) -> str:
    if character in _OURS:
        return _OURS[character]
    if character in "⁰¹²³⁴⁵⁶⁷⁸⁹":
        return f"$^{unicodedata.digit(character)}$"
    code: str = unicode_to_latex(character, unknown_char_warning=False)
    commands = re.findall(r"\\([A-Za-z]+)", code)
    if code.isascii() and code.isprintable() and all(map(_BUILT_IN.fullmatch, commands)):
        return code
    return f"{{[U+{ord(character):04X}]}}"


def _float(kind: str, body: Sequence[str]) -> str:
    return "\n".join([rf"\begin{{{kind}}}[tp]", r"\centering", *body, rf"\end{{{kind}}}", ""])


def _column_blocks(sheet: Sheet) -> list[list[int]]:
    """Each begins with the first column, which names the rows."""
    others = range(1, len(sheet.headings))
    size = math.ceil(len(others) / math.ceil(len(others) / _MOST_COLUMNS)) if others else 1
    return [[0, *others[start : start + size]] for start in range(0, len(others) or 1, size)]


def _row_blocks(sheet: Sheet) -> list[list[Sequence[Entry]]]:
    widths, used = _widths(sheet.rows, sheet.kinds), 0
    blocks: list[list[Sequence[Entry]]] = [[]]
    for line in sheet.lines:
        rows = [row for row in (line.entries, line.ours) if row]
        height = sum(max(map(_height, row, sheet.kinds, widths, strict=True)) for row in rows)
        if used and used + height > _MOST_LINES:
            blocks.append([])
            used = 0
        blocks[-1] += rows
        used += height
    return blocks


def _height(entry: Entry, kind: str, width: int) -> int:
    return len(textwrap.wrap(entry.plain, width) if kind == "p" else _stack(entry)) or 1


def _stack(entry: Entry, width: int = 28) -> list[str]:
    """The lines of a cell that is not prose."""
    small = [
        *textwrap.wrap(entry.note, 22),
        *textwrap.wrap(entry.verdict * (not entry.is_quoted)),
    ]
    return [*textwrap.wrap(entry.text, width, break_long_words=False), *small]


def _widths(rows: Sequence[Sequence[Entry]], kinds: Sequence[str]) -> list[int]:
    """In characters. Prose shares what the other columns leave, by the root of its length."""
    columns = [[row[column] for row in rows] for column in range(len(kinds))]
    fixed = [max((len(x) for e in column for x in _stack(e)), default=1) + 2 for column in columns]
    roots = [math.sqrt(max((len(e.plain) for e in column), default=0) + 9) for column in columns]
    left = _PAGE - sum(width for width, kind in zip(fixed, kinds, strict=True) if kind != "p")
    prose = sum(root for root, kind in zip(roots, kinds, strict=True) if kind == "p")
    return [
        max(16, min(int(left * root / prose), int(root**2))) if kind == "p" else width
        for kind, width, root in zip(kinds, fixed, roots, strict=True)
    ]


def _tabular(
    cells: Sequence[Sequence[Entry]], kinds: Sequence[str], widths: Sequence[int]
) -> Iterator[str]:
    yield rf"\begin{{tabular}}{{{''.join('r' if kind == 'n' else 'l' for kind in kinds)}}}"
    yield r"\toprule"
    for number, row in enumerate(cells):
        each = zip(row, kinds, widths, strict=True)
        yield " & ".join(_cell(*cell, is_heading=not number) for cell in each) + r" \\"
        if not number:
            yield r"\midrule"
        elif number < len(cells) - 1 and max(map(_height, row, kinds, widths, strict=True)) > 1:
            yield r"\addlinespace[3pt]"
    yield r"\bottomrule"
    yield r"\end{tabular}%"


def _cell(entry: Entry, kind: str, width: int, *, is_heading: bool) -> str:
    if kind == "p" and len(entry.plain) > width - 2 and not is_heading:
        return rf"\parbox[t]{{{width * 0.45:.1f}em}}{{\raggedright {escaped(entry.plain)}\strut}}"
    whole = Entry(entry.plain) if kind == "p" else entry
    wrap = 14 if is_heading and kind == "n" else max(28, width)
    large = len(_stack(Entry(whole.text), wrap))
    lines = [escaped(text) for text in _stack(whole, wrap)]
    if kind == "n":
        lines = [re.sub(r"(?<![^ ])-(?=\d)", "$-$", text) for text in lines]
    # In braces, or a leading [ or * would be read as an argument of the line break before it.
    lines[:large] = [f"{{{x}}}" if x.startswith(("[", "*")) else x for x in lines[:large]]
    lines[large:] = [rf"{{\scriptsize {text}}}" for text in lines[large:]]
    if len(lines) < 2:
        return "".join(lines)
    form = f"[{'b' if is_heading else 't'}]{{@{{}}{'r' if kind == 'n' else 'l'}@{{}}}}"
    return rf"\begin{{tabular}}{form}" + r"\\".join(lines) + r"\end{tabular}"
