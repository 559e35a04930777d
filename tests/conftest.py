import io
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, Phase, settings
from mock_server import serving

from ppa_lang.cli.main import main

# Most examples are seeds, and a smaller seed is no simpler a case, so nothing is shrunk.
settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("quick")


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Runs `ppa` in an empty folder. Keyword arguments are files to write first: `d_csv` is d.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PPA_DEBUG", "1")
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*words: str, stdin: str = "", **files: str | bytes) -> Done:
        for name, content in files.items():
            Path(name.replace("_", ".")).write_bytes(content if isinstance(content, bytes) else content.encode())
        monkeypatch.setattr(sys, "argv", ["ppa", *words])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as stop:
            main()
        sys.stdout.flush()
        return Done(stop.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture
def server(monkeypatch):
    """A mock of a model's server, to which every request goes."""
    with serving() as mock:
        monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-0123456789")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr("ppa_lang.study.asking.caller._FIRST_WAIT", 0.001)
        yield mock
