"""Print the links that open the course on Binder and Colab, as Markdown.

They all come from `Repository`, under [project.urls] in pyproject.toml.
"""

import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
BRANCH = "main"
# Colab opens notebooks from no other host.
_ON_GITHUB = re.compile(r"https://github\.com/([\w-]+/[\w.-]+?)(?:\.git)?/?")
_REMEDY = (
    'under [project.urls] in pyproject.toml, write Repository = "https://github.com/'
    'OWNER/NAME" with the owner and the name of your public copy.'
)


def launch_links(address: str | None) -> str:
    if not address:
        sys.exit(f"The repository has no address yet: {_REMEDY}")
    found = _ON_GITHUB.fullmatch(address)
    if not found:
        sys.exit(f"Repository = {address!r} is not a repository on GitHub: {_REMEDY}")
    name = found[1]
    lessons = sorted(path.name for path in ROOT.glob("notebooks/*.ipynb"))
    binder = f"https://mybinder.org/v2/gh/{name}/{BRANCH}"
    colab = f"https://colab.research.google.com/github/{name}/blob/{BRANCH}"
    lines = [
        f"[Open the course on Binder]({binder}?labpath=notebooks%2F{lessons[0]})",
        "",
        "On Colab, open a lesson and run this in a new cell at its top:",
        "",
        "```",
        "!pip list --format=freeze > held.txt",
        f"%pip install --constraint held.txt git+https://github.com/{name}@{BRANCH}",
        "```",
        "",
    ]
    for lesson in lessons:
        lines.append(f"- [{Path(lesson).stem}]({colab}/notebooks/{lesson})")
    return "\n".join(lines)


if __name__ == "__main__":
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    print(launch_links(settings["project"]["urls"].get("Repository")))
