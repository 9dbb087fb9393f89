import os
import re
import signal
import threading
from pathlib import Path

import pytest
from hypothesis import settings

from discover.cli.main import main
from discover.engine.cluster import cluster
from support import EVALUATOR, SEED
from support.runs import Run
from support.server import ModelServer

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the runs that the tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

NOT_OURS = re.compile(
    r"KEY|TOKEN|SECRET|CREDENTIAL|API_BASE|BASE_URL|_PROXY$|^NETRC$|^XDG_"
    r"|^(OPENAI|ANTHROPIC|CLAUDE|CODEX|GEMINI|GOOGLE|VERTEX|AZURE|AWS|OLLAMA|WANDB|LITELLM|RAY|HF_)",
    re.IGNORECASE,
)


@pytest.fixture(scope="session", autouse=True)
def no_credentials(tmp_path_factory):
    """No test can reach the developer's keys, logins or coding clients."""
    home = tmp_path_factory.mktemp("home")
    for client in ("claude", "codex"):
        (home / client).write_text("#!/bin/sh\necho 'a stand-in' >&2\nexit 1\n")
        (home / client).chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if NOT_OURS.search(name) and not name.startswith("LITELLM_LOCAL")]:
            patch.delenv(name)
        patch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")))  # rustup's cargo
        patch.setenv("HOME", str(home))
        patch.setenv("PATH", str(home), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def shared_ray(no_credentials):
    with cluster(None):
        yield


@pytest.fixture
def new_server():
    servers = []

    def start():
        servers.append(server := ModelServer())
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def server(new_server):
    return new_server()


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """The working folder holds the toy task."""
    (tmp_path / "seed.py").write_text(SEED)
    (tmp_path / "evaluator.py").write_text(EVALUATOR)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def search(toy, server, shared_ray):
    """Runs the toy task through the real command, Ray and LiteLLM, one proposal at a time unless told otherwise."""

    def run(*words, files=("seed.py", "evaluator.py"), code=0):
        flags = ["-s", "topk", "-m", "toy", "--api-base", server.url, "-o", "out"]
        defaults = ["in_flight=1", "wandb.mode=disabled", "llm.retry_delay=0.01"]
        assert main(["run", *files, *flags, *defaults, *words]) == code
        return Run(toy / "out") if (toy / "out" / "summary.json").exists() else None

    return run


@pytest.fixture
def resume(toy, shared_ray):
    def run(*words, folder="out", code=0):
        assert main(["resume", str(toy / folder), *words]) == code
        return Run(toy / folder)

    return run
