"""`Experiment`: the finished runs as scores, tests, figures and words."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError, require_choice
from ssa_lib.evaluation import score, varies
from ssa_lib.experiments import conclusions, descriptions, methods, significance
from ssa_lib.experiments.alignment import aligned
from ssa_lib.experiments.baselines import Baselines
from ssa_lib.experiments.entries import Entry
from ssa_lib.experiments.runs import Run
from ssa_lib.experiments.tables import METRICS, Table, comparison_table, score_table

if TYPE_CHECKING:
    from ssa_lib.experiments.figures import Picture


class Experiment:
    """What `experiment` returns.

    Attributes:
        scores: A row for each model and baseline: its `search`, the mean and SD over
            seeds of each test score, and its comparison with the reference.
        runs: A row for each model and seed: its scores, seconds and chosen parameters.
        predictions: The test values, and what each model's median run said of them.
        squared_errors: By origin, the mean over seeds and steps: `p_period` tests it.
        convergence: Each search's best validation fitness after each trial.
        median_seeds: For each model, the seed with the median test RMSE. Of an even
            number, it is the worse of the middle two.
        reference: The model with which the others are compared.
        seeds: The seeds.
        warnings: Any doubts about the result.
        estimated_seconds: The time that was announced, or None.
    """

    def __init__(
        self,
        entries: list[Entry],
        runs: dict[str, list[Run]],
        baselines: Baselines,
        seeds: list[int],
        reference: str,
        estimated_seconds: float | None,
    ) -> None:
        self._entries = entries
        self._runs = runs
        self._baselines = baselines.entry
        self.seeds = seeds
        self.reference = reference
        self.estimated_seconds = estimated_seconds

        simple = list(entries[0].baselines.values())
        self._values = aligned(runs, baselines.run, simple)
        by_seed = self._scores_by_seed()
        rmse = by_seed["rmse"].unstack("model")
        rivals = [name for name in runs if name != reference]
        families = [rivals, simple]

        self.scores = self._summary(by_seed, rmse, families)
        self.runs = by_seed.loc[list(runs), list(METRICS)].join(self._details())
        places = {name: _median_place(rmse[name]) for name in runs}
        self.median_seeds = {name: seeds[place] for name, place in places.items()}
        self.predictions = self._predictions(places | dict.fromkeys(simple, 0))
        self.squared_errors = pd.DataFrame(
            {name: significance.squared_errors(self._values, name) for name in rmse}
        )
        self.convergence = self._convergence()
        self._n_near_zero = int(by_seed["mape_left_out"].iloc[0])
        self.warnings = [
            *conclusions.too_few_seeds(rmse, list(runs), reference, families),
            *conclusions.too_few_trials(entries),
            *conclusions.on_the_test_part(self._values.test, entries[0]),
            *conclusions.doubts(runs, rmse, reference),
        ]

    def _scores_by_seed(self) -> pd.DataFrame:
        actual = self._values.test["actual"]
        lines = {
            (name, seed): score(actual, predicted)
            for name, by_seed in self._values.predicted.items()
            for seed, predicted in zip(self.seeds, by_seed, strict=True)
        }
        table = pd.DataFrame.from_dict(lines, orient="index")
        return table.rename_axis(["model", "seed"])

    def _summary(
        self, by_seed: pd.DataFrame, rmse: pd.DataFrame, families: list[list[str]]
    ) -> pd.DataFrame:
        by_model = by_seed.groupby("model", sort=False)
        table = pd.DataFrame({"search": "baseline"}, index=by_model.size().index)
        for entry in self._entries:
            search = entry.settings["optimizer"] if entry.is_tuned else "untuned"
            table.loc[entry.name, "search"] = search
        is_steady = [len(rmse) > 1 and not varies(rmse[name]) for name in table.index]
        for metric in METRICS:
            table[metric] = by_model[metric].mean()
            spread = by_model[metric].std()
            table[f"{metric}_sd"] = spread.mask(is_steady, 0 * spread)  # no rounding
        tests = [
            significance.tested(rmse, self._values, self.reference, rivals)
            for rivals in families
            if rivals
        ]
        table = table.join(pd.concat(tests))
        return table.fillna({"verdict": "reference"})

    def _details(self) -> pd.DataFrame:
        lines = {
            (name, seed): {"seconds": run.seconds, "parameters": run.best_params}
            for name, runs in self._runs.items()
            for seed, run in zip(self.seeds, runs, strict=True)
        }
        table = pd.DataFrame.from_dict(lines, orient="index")
        return table.rename_axis(["model", "seed"])

    def _predictions(self, places: dict[str, int]) -> pd.DataFrame:
        test = self._values.test
        if not self._entries[0].is_forecaster:
            test = test[["time", "actual"]].rename(columns={"time": "row"})
        predicted = self._values.predicted
        chosen = {name: predicted[name][place] for name, place in places.items()}
        return test.join(pd.DataFrame(chosen))

    def _convergence(self) -> pd.DataFrame:
        lines = [
            (entry.name, seed, trial, best)
            for entry in self._entries
            if entry.is_tuned
            for seed, run in zip(self.seeds, self._runs[entry.name], strict=True)
            for trial, best in enumerate(run.best_so_far, start=1)
        ]
        return pd.DataFrame(lines, columns=["model", "seed", "trial", "best_so_far"])

    def tables(self) -> list[Table]:
        """The scores and the tests as printed, each with `cells` and a `caption`."""
        return [
            score_table(self.scores, len(self.seeds), len(self.predictions)),
            comparison_table(self.scores, self.reference),
        ]

    def findings(self) -> str:
        """What the experiment showed, for a results section."""
        n_seeds = len(self.seeds)
        return " ".join(conclusions.findings(self.scores, self.reference, n_seeds))

    def verdict(self) -> str:
        """The findings and the warnings, in plain words."""
        return " ".join([self.findings(), *self.warnings])

    def methods(self) -> str:
        """What was done, from the settings that ran, for a methods section."""
        n_fits = {name: runs[0].n_fits for name, runs in self._runs.items()}
        n_tested = self._baselines.data.n_tested
        paragraphs = [
            methods.task(self._entries),
            methods.preparation(self._entries),
            *descriptions.models(self._entries, n_fits),
            descriptions.inputs_and_validation(self._entries),
            methods.training(self._entries, self._baselines),
            methods.scoring(self.seeds, self._values, self._n_near_zero, n_tested),
            methods.tests(self.reference, len(self.seeds), self._values),
            methods.software(self._entries),
        ]
        return "\n\n".join(filter(None, paragraphs))

    def figures(
        self, models: str | Sequence[str] | None = None
    ) -> dict[str, "Picture"]:
        """By name, each with its Matplotlib `figure`, a `title` and a `caption`.

        They are "predictions", "scatter", "errors" and, if a model was tuned,
        "convergence". `models` chooses the models to show; by default, all.
        """
        from ssa_lib.experiments.figures import pictures

        models = [models] if isinstance(models, str) else models
        names = list(self._runs if models is None else models)
        if not names:
            raise InputError("models is empty: name at least one, or leave it out.")
        for name in names:
            require_choice("models", name, self._runs)
        return pictures(self, names, self._entries[0].data.target)

    def save(self, folder: str | os.PathLike[str]) -> list[str]:
        """Write the tables as CSV, LaTeX and Word, the figures and the methods.

        An earlier experiment's files are replaced, and never a file that you edited.
        Returns the files' names.
        """
        from ssa_lib.experiments.files import save

        return save(self, folder)

    def __repr__(self) -> str:
        return "\n\n".join(table.cells.to_string() for table in self.tables())


def _median_place(rmse: pd.Series) -> int:
    """Showing the best seed would be choosing on the test part."""
    return int(np.argsort(rmse.to_numpy(), kind="stable")[len(rmse) // 2])
