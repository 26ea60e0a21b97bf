"""The tables for LaTeX, with no need of any package."""

from ssa_lib.experiments.tables import Table

_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these two would be read as a part of the \\ before.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "−": "$-$",
        "²": "$^2$",
        "–": "--",
    }
)
_OTHER_SCRIPTS = (
    "% Some names are not in ASCII. For Chinese, use XeLaTeX and \\usepackage{ctex}.\n"
)


def _escape(text: str) -> str:
    """Two hyphens in a name stay two, and do not become a dash."""
    return "-{}-".join(part.translate(_ESCAPES) for part in text.split("--"))


def _row(cells: list[str]) -> str:
    return "    " + " & ".join(map(_escape, cells)) + r" \\"


def _table(table: Table, label: str) -> str:
    cells = table.cells.reset_index()
    lines = [
        r"\begin{table}[htbp]",
        r"  \centering\footnotesize",
        r"  \setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.25}",
        rf"  \caption{{{_escape(table.caption)}}}",
        rf"  \label{{tab:{label}}}",
        r"  \smallskip",
        rf"  \begin{{tabular}}{{@{{}}l{'r' * table.cells.shape[1]}@{{}}}}",
        r"    \hline",
        _row(list(cells.columns)),
        r"    \hline",
        *map(_row, cells.to_numpy().tolist()),
        r"    \hline",
        r"  \end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def latex(scores: Table, tests: Table) -> str:
    r"""Two floats for `\input`, labelled tab:scores and tab:tests."""
    text = _table(scores, "scores") + "\n" + _table(tests, "tests")
    return text if text.isascii() else _OTHER_SCRIPTS + text
