"""The README's examples run, and the environment files agree."""

import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from plant_faults import FAULTS

from ssa_lib.resources import DATA

ROOT = Path(__file__).parent.parent


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def examples(language):
    return re.findall(f"```{language}\n(.*?)```", read("README.md"), re.DOTALL)


def test_readme_python_runs(tmp_path):
    script = re.sub(r"n_trials=\d+", "n_trials=2", "\n".join(examples("python")))
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def test_readme_commands_run(tmp_path):
    (tmp_path / "data").mkdir()
    for table in DATA.glob("*.csv"):
        (tmp_path / "data" / table.name).write_text(
            "\n".join(table.read_text(encoding="utf-8").splitlines()[:1500]),
            encoding="utf-8",
        )
    lines = [
        shlex.split(line, comments=True)
        for block in examples("sh")
        for line in block.splitlines()
    ]
    small = {
        "forecast": ["--trials", "2", "--epochs", "2"],
        "sensor": ["--trials", "2"],
        "course": ["--no-open"],
    }
    command = shutil.which("ssa-lib", path=sysconfig.get_path("scripts"))
    for words in lines:
        if words[:1] == ["ssa-lib"]:
            result = subprocess.run(
                [command, *words[1:], *small.get(words[1], [])],
                cwd=tmp_path,
                capture_output=True,
            )
            assert result.returncode == 0, result.stderr.decode(errors="replace")
        elif words[:1] == ["make"]:
            assert f"\n{words[1]}:" in read("Makefile")


def test_binder_and_conda_start_from_the_same_python():
    local, binder = (
        yaml.safe_load(read("environment.yml")),
        yaml.safe_load(read("binder/environment.yml")),
    )
    *packages, pip = local["dependencies"]
    assert local | {"dependencies": packages} == binder
    assert pip == {"pip": ["--constraint constraints.txt", "--editable ."]}


def test_every_dependency_is_pinned_within_its_range():
    project = tomllib.loads(read("pyproject.toml"))["project"]
    pins = dict(
        re.findall(r"^([\w.-]+)==([\w.]+)", read("constraints.txt"), re.MULTILINE)
    )
    for requirement in map(Requirement, project["dependencies"]):
        assert pins[requirement.name] in requirement.specifier


@pytest.mark.parametrize(
    "page",
    [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/[!.]*.*")],
    ids=lambda p: p.name,
)
def test_links_lead_somewhere(page):
    links = re.findall(
        r"\]\((?!https?:)([\w./-]+\.\w+)[#)]", page.read_text(encoding="utf-8")
    )
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("name", FAULTS)
def test_each_known_fault_can_still_be_planted(name):
    fault = FAULTS[name]
    assert read(f"ssa_lib/{fault['file']}").count(fault["right"]) == 1


def test_the_examples_of_own_models_run(tmp_path):
    blocks = re.findall("```python\n(.*?)```", read("docs/models.md"), re.DOTALL)
    script = re.sub(r"n_trials=\d+", "n_trials=2, epochs=1", "\n".join(blocks))
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "the tuned Keras network" in result.stdout
