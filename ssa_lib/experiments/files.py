"""An experiment's folder. `TEMPLATE_FILES` lists its files too."""

import os
from typing import TYPE_CHECKING

from ssa_lib.experiments.latex import latex
from ssa_lib.experiments.word import write_word
from ssa_lib.saving import TEMPLATE_FILES, replacing, require_replaceable
from ssa_lib.tables import write_csv

if TYPE_CHECKING:
    from ssa_lib.experiments.results import Experiment

_VECTOR_KINDS = ("pdf", "svg")  # for LaTeX, and for Word


def save(result: "Experiment", folder: str | os.PathLike[str]) -> list[str]:
    """The files reach `folder` only once all of them exist."""
    require_replaceable(folder, TEMPLATE_FILES["experiment"])
    tables = result.tables()
    pictures = result.figures()
    methods = result.methods()
    with replacing(folder) as new:
        write_csv(result.scores, new / "scores.csv")
        write_csv(result.runs.reset_index(), new / "runs.csv", index=False)
        write_csv(result.predictions, new / "predictions.csv", index=False)
        write_csv(result.squared_errors, new / "squared_errors.csv")
        write_csv(result.convergence, new / "convergence.csv", index=False)
        (new / "tables.tex").write_text(latex(*tables), encoding="utf-8")
        (new / "methods.txt").write_text(methods + "\n", encoding="utf-8")
        for name, picture in pictures.items():
            for kind in _VECTOR_KINDS:
                picture.figure.savefig(new / f"{name}.{kind}")
        shown = list(pictures.values())
        sections = {
            "Notes for the author, not for the thesis": result.warnings,
            "Methods": methods.split("\n\n"),
            "Results": [result.findings()],
        }
        write_word(new / "experiment.docx", sections, tables, shown)
        return sorted(path.name for path in new.iterdir())
