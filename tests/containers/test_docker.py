"""Against a stand-in for Docker's client, which notes its arguments and prints what it is told to."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from containers.tasks import container, evaluator, harbor, run, write

from discover.errors import UserError
from discover.evaluate.containers import detect, verdicts
from discover.evaluate.containers.calls import Outcome
from discover.evaluate.containers.container import Container, EngineFault
from discover.evaluate.containers.engine import describe_engine, find_engine
from discover.records import Status
from discover.task import Scoring

STAND_IN = """\
#!/bin/sh
cd "${0%/*}"
printf '%s\\n' "$*" >> calls
case $1 in
  info) /bin/cat "${0##*/}.json" ;;
  image) [ -e built ] && echo '{"WorkingDir": "/app"}' ;;
  build) /bin/sleep 0.2; /bin/ls -A "$OLDPWD" > built ;;
  create) [ ! -e broken ] || { echo "no space left" >&2; exit 125; }; echo "$DISCOVER_SET_TOKEN" > token ;;
  start) echo '{"combined_score": 3}' ;;
esac
"""
DOCKER = {"ServerVersion": "28.0", "NCPU": 4, "MemoryLimit": True, "CpuCfsQuota": True, "PidsLimit": True}
ROOTLESS = {"security": {"rootless": True}, "cgroupVersion": "v2", "cgroupControllers": ["memory", "pids"], "cpus": 2}


@pytest.fixture
def docker(tmp_path, monkeypatch):
    folder = write(tmp_path / "bin", {"docker": STAND_IN, "docker.json": json.dumps(DOCKER)})
    (folder / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return folder


def test_the_settings_reach_docker_and_no_secret_is_in_its_arguments(docker, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5")
    folder = container(tmp_path / "task", {".env": "KEY=1", "held/x": "", "train": ""})
    sandbox = {"memory_mb": 77, "hide": (str(folder / "held"),)}
    assert run(evaluator(folder, cpus=16, gpus=2, env={"TOKEN": "s3cret"}, sandbox=sandbox), "").score == 3
    calls = (docker / "calls").read_text()
    assert {"--memory=77m", "--cpus=4", "--network=none", '--gpus="device=2,5"'} <= set(calls.split())
    assert {"--env=HTTPS_PROXY=", "--env=http_proxy="} <= set(calls.split())
    assert "s3cret" not in calls
    assert (docker / "token").read_text() == "s3cret\n"
    assert (docker / "built").read_text().split() == ["Dockerfile", "evaluate.sh", "train"]
    assert calls.count("\ncreate ") == calls.count("\nrm --force ") == 2


def test_workers_that_start_together_build_once(docker, tmp_path):
    folder = container(tmp_path / "task")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: evaluator(folder).start(), range(3)))
    assert (docker / "calls").read_text().count("\nbuild ") == 1


def test_an_engine_that_fails_is_not_held_against_the_candidate(docker, tmp_path):
    (box := evaluator(container(tmp_path / "task"))).start()
    assert box.evaluate({"a.sh": "", "../benchmark/evaluate.sh": ""}, "a.sh").status is Status.INVALID
    (docker / "broken").touch()
    assert (lost := run(box, "")).status is Status.LOST
    assert "no space left" in lost.feedback
    with pytest.raises(UserError, match=r"Docker cannot run the image.*no space left"):
        box.start()


def test_an_engine_that_hangs_does_not_pass_for_a_missing_reward(docker, monkeypatch):
    box = Container(find_engine(), "name", lambda: None)
    monkeypatch.setattr("discover.evaluate.containers.container.call", lambda *_: Outcome(None, b"", ""))
    with pytest.raises(EngineFault, match="in time"):
        box.read("/logs/verifier/reward.json")


def test_a_client_with_no_server_gives_way_to_podman(docker):
    assert describe_engine() == "Docker 28.0"
    write(docker, {"docker.json": '{"ServerErrors": ["Cannot connect"]}'})
    assert "podman is not on the PATH. Install or start" in describe_engine()
    write(docker, {"podman.json": json.dumps({"host": ROOTLESS, "version": {"Version": "5.0"}})})
    os.link(docker / "docker", docker / "podman")
    assert describe_engine().startswith("Podman 5.0, which cannot enforce a container's limit on CPUs (")
    write(docker, {"podman.json": json.dumps({"host": ROOTLESS | {"cgroupVersion": "v1"}, "version": {"Version": 4}})})
    assert "memory or CPUs or processes (" in describe_engine() and describe_engine().count("as root") == 1


def test_a_file_that_changed_is_not_built_under_the_old_hash(docker, tmp_path):
    box = evaluator(container(tmp_path / "task", {"data": "1"}))
    write(tmp_path / "task", {"data": "2"})
    with pytest.raises(UserError, match="data has changed since the run began"):
        box.start()


def test_a_task_gets_no_variable_that_was_not_granted(docker, tmp_path, monkeypatch):
    monkeypatch.setenv("MINE", "1")
    with pytest.raises(UserError, match=r"evaluator\.env=\[MINE\]"):
        evaluator(harbor(tmp_path / "task", {"task.toml": '[verifier.env]\nX = "${MINE}"\n'})).start()


def test_an_allowlist_is_not_widened_to_every_host(docker, tmp_path):
    task = harbor(tmp_path / "task", {"task.toml": '[verifier]\nnetwork_mode = "allowlist"\nallowed_hosts = ["a"]\n'})
    with pytest.raises(UserError, match="allows only some hosts"):
        evaluator(task, sandbox={"network": True}).start()


def test_a_granted_folder_may_not_bring_a_key_with_it(docker, tmp_path):
    data = write(tmp_path / "data", {"deep/id_rsa": ""})
    with pytest.raises(UserError, match="id_rsa, which is secret"):
        evaluator(container(tmp_path / "task"), sandbox={"read": (str(data),)}).start()


@pytest.mark.parametrize(
    ("out", "status", "expected"),
    [
        ('\ufeff{"combined_score": -2}\r\n', Status.OK, -2),
        ('{"combined_score": 1, "metrics": {"combined_score": 5}}', Status.OK, 5),
        ('{"status": "error", "combined_score": 9, "artifacts": {"error": "why"}}', Status.ERROR, "why"),
        ('{"status": "timeout", "combined_score": 0}', Status.TIMEOUT, "'timeout'"),
        ('{"combined_score": NaN}', Status.INVALID, "not a finite number"),
        ('{"status": "success"}', Status.ERROR, "no numeric combined_score"),
        ('hello\n{"combined_score": 1}', Status.ERROR, "evaluate.sh is not JSON (Expecting value: line 1"),
        ("[" * 100_000, Status.ERROR, "is not JSON"),
        ("1", Status.ERROR, "not a JSON object"),
        ('{"metrics": [1]}', Status.ERROR, "must be JSON objects"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_evaluate_sh_prints(tmp_path, out, status, expected):
    result = verdicts.from_output(Outcome(0, out.encode(), ""), detect(container(tmp_path), None), Scoring())
    assert result.status is status
    assert result.score == expected if status is Status.OK else result.score is None and expected in result.feedback


@pytest.mark.parametrize(
    ("rewards", "status", "expected"),
    [
        ({"txt": "\ufeff0.5\r\n"}, Status.OK, 0.5),
        ({"json": '{"score": 1, "reward": 2}', "txt": "3"}, Status.OK, 2),
        ({"json": '{"score": 4, "time": 100}'}, Status.OK, 4),
        ({"json": "{", "txt": "1"}, Status.ERROR, "reward.json is not JSON"),
        ({"txt": "0,5"}, Status.ERROR, "reward.txt must hold one number, but holds '0,5'"),
        ({"txt": "inf"}, Status.INVALID, "not a finite number"),
        ({}, Status.ERROR, "left no reward"),
    ],
)
def test_what_test_sh_leaves(tmp_path, rewards, status, expected):
    files = {f"/logs/verifier/reward.{kind}": text.encode() for kind, text in rewards.items()}
    task = detect(harbor(tmp_path, {"tests/score.py": "reward.json"}), None)
    result = verdicts.from_rewards(Outcome(1, b"", ""), SimpleNamespace(read=files.get), task, Scoring())
    assert result.status is status
    assert result.score == expected if status is Status.OK else result.score is None and expected in result.feedback
