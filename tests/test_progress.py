"""Every search says what it spent, in a terminal and in a notebook."""

import time

import pytest
from nbformat.v4 import new_code_cell, new_notebook
from optuna.distributions import FloatDistribution
from run_lessons import run

import ssa_lib as ssa

SPACE = {"x": FloatDistribution(0, 1)}


def last_line(capsys):
    printed = capsys.readouterr()
    assert printed.out == ""
    return printed.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("optimizer", "n_evals", "options", "spending"),
    [
        (
            "ssa",
            185,
            {"n_birds": 15},
            "15 birds, 10 iterations",
        ),  # 15 + 10 × (15 + 2 scouts)
        ("ssa", 14, {}, "5 birds, 1.5 iterations"),
        ("issa", 45, {"n_birds": 5}, "5 birds, 4 iterations"),
        ("woa", 45, {"n_birds": 5}, "5 birds, 8 iterations"),
        ("guided", 12, {}, "10 birds, 2 one-move iterations"),
        ("random", 7, {}, "(random search)"),
    ],
)
def test_minimize_and_tune_say_the_same(capsys, optimizer, n_evals, options, spending):
    ssa.minimize(sum, [(0, 1)], optimizer, n_evals, progress=True, **options)
    line = last_line(capsys)
    assert line.startswith(optimizer)
    assert spending in line
    assert line.endswith(f" {n_evals} evaluations")
    assert ("sparrow" in line) == (optimizer in ("ssa", "issa"))
    ssa.tune(lambda params: params["x"], SPACE, n_evals, optimizer=optimizer, **options)
    assert last_line(capsys) == line


def test_nsga2_counts_generations(capsys):
    ssa.tune(
        lambda params: (params["x"], -params["x"]),
        SPACE,
        24,
        optimizer="nsga2",
        n_objectives=2,
    )
    assert (
        last_line(capsys)
        == "nsga2 (NSGA-II): population 6, 3 generations, 24 evaluations"
    )


def test_a_search_cut_short_says_what_it_really_spent(capsys):
    ssa.tune(
        lambda params: time.sleep(0.02) or 1.0,
        SPACE,
        400,
        optimizer="ssa",
        timeout=0.01,
    )
    assert (
        last_line(capsys)
        == "ssa (sparrow search): 20 birds, 0 iterations, 1 evaluation"
    )


def test_silence_when_progress_is_off(capsys):
    ssa.minimize(sum, [(0, 1)], "ssa", 11)
    ssa.tune(lambda params: params["x"], SPACE, 3, progress=False)
    assert capsys.readouterr() == ("", "")


def test_a_notebook_gets_one_ordinary_output_and_no_stderr():
    cell = new_code_cell(
        "import ssa_lib as ssa\nssa.minimize(sum, [(0, 1)], 'ssa', 17, progress=True);"
    )
    kernel = {"name": "python3", "language": "python", "display_name": "Python"}
    (output,) = (
        run(new_notebook(cells=[cell], metadata={"kernelspec": kernel}))
        .cells[0]
        .outputs
    )
    assert output.data == {
        "text/plain": "ssa (sparrow search): 5 birds, 2 iterations, 17 evaluations"
    }
