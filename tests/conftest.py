import shlex
from types import SimpleNamespace

import pytest

from depthsr.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        out, err = capsys.readouterr()
        assert (stop.value.code or 0) == code, err
        assert "DEPTHSR_TRACEBACK" not in err
        return SimpleNamespace(out=out, err=err)

    return run
