"""Plant known faults in a copy of the kit, one at a time. A test must fail on each.

python tools/plant_faults.py [WORD]      (only the faults with WORD in their name)
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
FAULTS = tomllib.loads((ROOT / "tests" / "faults.toml").read_text(encoding="utf-8"))


def first_failure(fault):
    """The first test that fails with this fault, or None."""
    with tempfile.TemporaryDirectory() as copy:
        for folder in ("ssa_lib", "tests", "data", "notebooks"):
            shutil.copytree(ROOT / folder, Path(copy, folder))
        for file in ("pyproject.toml", "CONTRIBUTING.md"):
            shutil.copy(ROOT / file, copy)
        source = Path(copy, "ssa_lib", fault["file"])
        text = source.read_text(encoding="utf-8")
        source.write_text(text.replace(fault["right"], fault["wrong"]), "utf-8")

        tests = f"tests/{fault['tests']}"
        result = subprocess.run(
            [sys.executable, "-m", "pytest", "--exitfirst", "--quiet", tests],
            cwd=copy,
            env=os.environ | {"PYTHONPATH": copy, "OMP_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )
    failed = re.search(r"^FAILED (\S+)", result.stdout, re.MULTILINE)
    return failed and failed[1]


if __name__ == "__main__":
    word = sys.argv[1] if sys.argv[1:] else ""
    missed = 0
    for name, fault in FAULTS.items():
        if word in name:
            test = first_failure(fault)
            print(f"{name}: {test or 'NO TEST FAILS'}", flush=True)
            missed += test is None
    sys.exit(missed > 0)
