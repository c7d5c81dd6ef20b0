import builtins
import sys

import pytest

from jaxvlmc.base import progress

SHELLS = {
    "jupyter": type("ZMQInteractiveShell", (), {}),
    "colab": type("Shell", (), {"__module__": "google.colab._shell"}),
}


@pytest.fixture(params=SHELLS)
def notebook(request, monkeypatch):
    monkeypatch.setattr(builtins, "get_ipython", SHELLS[request.param], raising=False)
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    monkeypatch.setattr(progress, "_REDRAW_SECONDS", 0)


def test_a_notebook_shows_progress_without_widgets(notebook, capsys):
    with progress.progress_bar("Study", 4, done=1) as advance:
        assert capsys.readouterr().err.endswith(" 25%")
        advance(1)
        line = capsys.readouterr().err
        assert line.startswith("\rStudy")
        assert " 50% 0:0" in line
    *_, last, wipe, end = capsys.readouterr().err.split("\r")
    assert (wipe, end) == (" " * len(last), "")


def test_a_notebook_obeys_the_option(notebook, capsys):
    with progress.progress_bar("Study", 4, show=False) as advance:
        advance(4)
    assert capsys.readouterr() == ("", "")
    with progress.progress_bar("Study", 4, show=True) as advance:
        advance(4)
    assert capsys.readouterr().err.endswith("100%\n")
