from collections import namedtuple

import pytest

from jaxvlmc.cli import main

Run = namedtuple("Run", ["status", "out", "err"])


@pytest.fixture
def run(capsys):
    """Run the command line in this process."""

    def run(*args):
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        return Run(stop.value.code, *capsys.readouterr())

    return run
