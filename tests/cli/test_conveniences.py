import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import yaml

from discover.cli import main as entry
from discover.cli.compose import compose
from discover.cli.main import main
from discover.cli.overrides import expand
from discover.errors import page
from discover.launch import jobs_at_once


def test_a_reader_that_leaves_early_gets_no_traceback(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)  # or argparse itself would swallow the error
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([sys.executable, "-m", "discover", "--help"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, b"")


def test_any_other_broken_pipe_keeps_its_traceback(monkeypatch, tmp_path):
    def broken(argv):
        raise BrokenPipeError

    monkeypatch.setattr(entry, "main", broken)
    monkeypatch.setattr(entry.gc, "set_threshold", lambda count: None)
    with (tmp_path / "out").open("w") as out, monkeypatch.context() as patch, pytest.raises(BrokenPipeError):
        patch.setattr(sys, "stdout", out)
        entry.script()


def test_an_id_that_looks_like_a_float_stays_text():
    jobs = expand(["bench.task=855e0971,1234e056,3", "budget.seconds=1e3"], sweep=True)
    configs = [compose(job, {"bench": "arc"}) for job in jobs]
    assert [config["bench"]["task"] for config in configs] == ["855e0971", "1234e056", 3]
    assert configs[0]["budget"]["seconds"] == 1000


def test_run_prints_its_settings_and_takes_a_config_folder(toy, capsys):
    (toy / "bench").mkdir()
    (toy / "bench/mine.yaml").write_text("# @package _global_\nbench: {folder: ., function: solve, n: 3}\n")
    (toy / "few.yaml").write_text("iterations: 7\n")
    assert main(["run", "mine", "--config-dir", ".", "-c", "few.yaml", "--cfg", "job", "llm.api_key=private"]) == 0
    config = yaml.safe_load(printed := capsys.readouterr().out)
    assert (config["bench"]["n"], config["iterations"]) == (3, 7)
    assert "private" not in printed and not (toy / "outputs").exists()


def test_a_folder_with_a_benchmarks_name_is_not_mistaken_for_it(toy, capsys):
    (toy / "circle_packing").mkdir()
    (toy / "evaluator.py").rename(toy / "circle_packing/evaluator.py")
    assert main(["run", "seed.py", "circle_packing", "--cfg", "job"]) == 2
    assert "Write ./circle_packing" in capsys.readouterr().err
    assert main(["run", "seed.py", "./circle_packing", "--cfg", "job"]) == 0


def test_a_message_cites_a_page_where_it_is(toy, capsys):
    assert main(["run", "seed.py", "evaluator.py", "search._target_=os.getcwd"]) == 2
    assert str(guide := page("docs/extending.md")) in capsys.readouterr().err and guide.is_file()


def test_composing_again_shares_nothing_with_the_first_config():
    compose([], {})["llm"]["params"]["n"] = 1
    assert compose([], {})["llm"]["params"] == {}


def test_listing_loads_no_library():
    code = "import sys; from discover.cli.main import main; main(['list']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "discover.cli.about" in loaded and not {"hydra", "pydantic", "numpy"} & set(loaded)


def test_the_version_and_help_are_where_people_look(capsys):
    assert main(["--version"]) == 0 and capsys.readouterr().out[0].isdigit()
    with pytest.raises(SystemExit):
        main(["help", "resume"])
    assert "discover resume RUN" in capsys.readouterr().out


@pytest.mark.parametrize(("seconds", "cpus", "jobs"), [(None, 1, 2), (None, 4, 4), (60, 4, 1), (60, 24, 3)])
def test_timed_jobs_do_not_share_cpus(seconds, cpus, jobs):
    assert jobs_at_once([SimpleNamespace(limits=SimpleNamespace(seconds=seconds), in_flight=8)], cpus) == jobs


@pytest.mark.slow
def test_a_sweep_ends_with_its_held_out_scores(toy, shared_ray, capsys):
    (toy / "unseen.py").write_text("def evaluate(path):\n    return 0.25\n")
    words = "evaluator.path=evaluator.py initial_program=seed.py held_out.evaluator=unseen.py wandb.mode=disabled"
    assert main(["-m", *words.split(), "seed=0,1", "iterations=1"]) == 0
    assert capsys.readouterr().err.count("(held out: 0.25)") == 2
