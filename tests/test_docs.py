import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from wavcore.methods import METHODS
from wavcore.samples import write_demo
from wavflows.cli import app

pytestmark = pytest.mark.xdist_group("processes")
ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
MANUAL = "\n".join(PAGES.values())


def test_the_python_examples_run(tmp_path):
    write_demo(tmp_path / "wavdex-demo")
    examples = [
        example
        for page in ("docs/python.md", "docs/store.md", "README.md")
        for example in re.findall(r"```python\n(.*?)```", PAGES[ROOT / page], re.DOTALL)
    ]
    assert len(examples) + 1 == MANUAL.count("```python")  # test_extending runs the other
    for example in examples:
        (tmp_path / "example.py").write_text(example)
        done = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
        assert done.stdout


def test_every_command_option_and_method_is_documented():
    commands = typer.main.get_command(app).commands
    options = {name for command in commands.values() for each in command.params for name in each.opts}
    names = [
        *(f"wavdex {name}" for name in commands),
        *(name for name in options if name[0] == "-"),
        *METHODS,
    ]
    assert [name for name in names if name not in MANUAL] == []


def test_links_lead_somewhere():
    links = [(page, link) for page, text in PAGES.items() for link in re.findall(r"\]\(([^)#:]+)[)#]", text)]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []
