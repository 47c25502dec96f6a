"""Every example in the README and the manual runs, and prints what the text just below it shows."""

import re
import shlex
import shutil
import sys
import types
from pathlib import Path

import pytest

from hullbayes.cli.main import main
from hullbayes.datasets import penguins_path, specimens_path

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```(?:\n+```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
PAGES = [
    pytest.param(page, marks=[pytest.mark.slow] * (page.name != "README.md"))
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if EXAMPLE.search(page.read_text("utf-8"))
]


def wording(text):
    """The text without its layout or figures, whose last digits depend on the libraries' versions."""
    return re.sub(r"\s|--+", "", re.sub(r"-?\d+([.,]\d+)*", "#", text))


def run(language, code, script):
    if language == "python":
        exec(code, vars(script))
        return
    for line in re.findall(r"^hullbayes .*", code.replace("\\\n", " "), re.MULTILINE):
        with pytest.raises(SystemExit) as stopped:
            main(shlex.split(line, comments=True)[1:])
        assert not stopped.value.code, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    for raw in (False, True):
        shutil.copy(penguins_path(raw), tmp_path)
    shutil.copy(specimens_path(), tmp_path)
    script = types.ModuleType("manual_page")
    monkeypatch.setitem(sys.modules, script.__name__, script)
    for language, code, shown in EXAMPLE.findall(page.read_text("utf-8")):
        run(language, code, script)
        printed = "".join(capsys.readouterr())
        for piece in re.split(r"\n|\.\.\.", shown):
            assert wording(piece) in wording(printed), f"{piece!r} is not in:\n{printed}"
