import sys
from types import SimpleNamespace

import pytest

from rarefind.cli import main


@pytest.fixture
def rarefind(tmp_path, monkeypatch, capfdbinary):
    """Run the command in this process, on a collection that does not exist yet."""
    monkeypatch.setenv("RAREFIND_COLLECTION", str(tmp_path / "collection"))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["rarefind", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        sys.stdout.flush()
        out, err = capfdbinary.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err.decode())

    return run
