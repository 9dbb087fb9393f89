"""The algorithms on the real loop, Ray, sandbox and LiteLLM. The replies are scripted."""

import itertools
import json
import re
import shutil
from pathlib import Path

import pytest

from discover import run_discovery
from discover.cli.compose import options
from discover.cli.main import main
from discover.store.events import Noted
from support import SEED
from support.runs import Run
from support.server import assign, embedding, refusal
from support.simulation import ANSWERS, STRATEGY

EXTENDING = (Path(__file__).parents[2] / "docs/extending.md").read_text()
PRICED = ("llm.input_price=1", "llm.output_price=10")


def answering(server, propose, **answers):
    def reply(call):
        answer = (ANSWERS | answers)[call.topic] if call.topic else propose
        return answer(call) if callable(answer) else answer

    server.default = reply


def worse():
    values = itertools.count()
    return lambda call: f"```python\n{SEED.replace('= 1', f'= 0 - {next(values)}')}```"


def notes(run):
    return [(event.topic, event.text) for event in run.events if isinstance(event, Noted)]


@pytest.mark.slow
def test_every_algorithm_runs_and_all_of_its_calls_are_in_its_ledger(toy, server, shared_ray):
    answering(server, worse())
    ours = sorted({*options("search")} - {"gepa", "openevolve", "shinkaevolve"})
    words = ["-m", f"+search={','.join(ours)}", "initial_program=seed.py", "evaluator.path=evaluator.py"]
    words += ["llm.model=toy", f"llm.api_base={server.url}", "iterations=40", "in_flight=4", "wandb.mode=disabled"]
    assert main([*words, "output=sweep", *PRICED]) == 0
    runs = {run.summary["search"]: run for run in map(Run, (toy / "sweep").iterdir())}
    assert {name: run.summary["iterations"] for name, run in runs.items()} == dict.fromkeys(runs, 40) | {
        "single_shot": 1
    }
    assert sum(run.summary["cost_usd"] for run in runs.values()) == pytest.approx(0.002 * len(server.calls))
    asking = {name for name, run in runs.items() if run.summary["model_calls"] > 40}
    assert asking == {"adaevolve", "evox", "evox_adaevolve", "shinka_native"} and not runs["random"].replies
    assert {program.island for program in runs["adaevolve"].programs[1:]} == {0, 1, 2}  # one was spawned


@pytest.mark.parametrize(
    ("mischief", "reason"),
    [
        ("any(iter(int, 1))", "time limit of 1 s."),
        ("__import__('time').sleep(len(b'x' * 400_000_000))", "200 MB of memory."),
    ],
)
@pytest.mark.slow
def test_a_strategy_that_later_hangs_or_swells_is_dropped(search, server, mischief, reason):
    code = STRATEGY.format(pick=f'len(self.programs) > 11 and {mischief} or self.programs[0], "refine", []')
    replies = iter([f"```python\n{code}```"])
    answering(server, worse(), strategy=lambda _: next(replies, "No more."))
    limits = ("search.strategy_seconds=1", "search.strategy_memory_mb=200")
    run = search("-s", "evox", "search.window=8", "iterations=14", *limits)
    assert [topic for topic, _ in notes(run)] == ["strategy", "fallback"] and notes(run)[1][1].endswith(reason)
    assert ["Tighten it." in call.prompt for call in server.calls if not call.topic][7:] == [
        False,
        *[True] * 3,
        *[False] * 3,
    ]


@pytest.mark.parametrize("name", ["adaevolve", "evox"])
@pytest.mark.slow
def test_a_cut_journal_resumes_with_the_ideas_islands_and_strategies(search, resume, server, toy, name):
    answering(server, lambda call: f"```python\n{SEED.replace('= 1', f'= -{len(call.prompt)}')}```")
    whole = search("-s", name, "iterations=50", "in_flight=4", "deterministic=true", "llm.cache=false")
    assert {topic for topic, _ in notes(whole)} >= ({"spawn", "paradigms"} if name == "adaevolve" else {"strategy"})
    lines = (toy / "out/journal.jsonl").read_bytes().splitlines(keepends=True)
    for cut in (len(lines) // 2, len(lines) * 7 // 8):
        shutil.rmtree(toy / "out")
        (toy / "out").mkdir()
        (toy / "out/journal.jsonl").write_bytes(b"".join(lines[:cut]))
        run = resume()
        assert (run.course, notes(run), len(run.replies)) == (whole.course, notes(whole), len(whole.replies))


def test_a_model_that_refuses_temperatures_is_sent_none(search, server, capsys):
    server.default = lambda call: refusal(400, "No temperature here") if "temperature" in call.body else worse()(call)
    run = search("-s", "shinka_native", "iterations=3")
    assert (len(server.calls), run.summary["iterations"]) == (4, 3)
    assert capsys.readouterr().err.count("refuses the temperature") == 1


def test_a_child_that_is_not_novel_is_not_evaluated_and_a_failed_check_passes(search, resume, server, toy):
    vectors = iter([embedding([1, 0]), embedding([0, 1]), *[embedding([0.01, 2])] * 3, refusal(500), embedding([0, 1])])
    verdicts = iter(
        ["**NOT NOVEL**: it only renames.", "NOVEL, not novel for its names alone.", refusal(503), "not_novel"]
    )
    answering(server, server.improve, embedding=lambda _: next(vectors), novelty=lambda _: next(verdicts))
    run = search("iterations=5", "llm.embedding={name:embedder,input_price:2}", "llm.temperature=0.5", *PRICED)
    assert run.statuses == ["ok", "similar", "ok", "ok", "ok"] and run.summary["evaluations"] == 5
    assert "it only renames" in [call for call in server.calls if not call.topic][2].prompt
    assert run.summary["models"]["embedder"]["cost_usd"] == pytest.approx(5 * 50 * 2e-6)
    assert all("temperature" not in call.body for call in server.calls if call.topic == "embedding")
    assert resume("iterations=6").statuses[-1] == "similar" and next(vectors, None) is None


def test_a_wrong_embedding_model_is_found_before_anything_is_spent(search, server, capsys):
    server.default = refusal(404, "no such model")
    assert search("llm.embedding=absent", code=2) is None
    assert "'absent'" in capsys.readouterr().err and len(server.calls) == 1


@pytest.mark.slow
def test_several_seeds_are_dealt_to_the_islands_and_each_must_pass(search, server, toy, capsys):
    (toy / "other.py").write_text("def solve(:")
    files = ["seed.py", "other.py", "evaluator.py"]
    search(files=files, code=2)
    assert "other.py ended as 'error'" in capsys.readouterr().err
    (toy / "other.py").write_text(SEED.replace("= 1", "= 50"))
    run = search("-s", "islands", "search.islands=3", "iterations=3", files=files)
    assert [call.value for call in server.calls] == [1, 50, 1] and run.summary["seed_score"] == 50
    seeds = [toy / "seed.py", "other.py"]
    result = run_discovery(
        initial_program=seeds, evaluator="evaluator.py", iterations=0, overrides="wandb.mode=disabled"
    )
    assert result.best_score == 50


def test_objectives_need_no_combined_score_and_leave_their_front(search, server, toy):
    lines = "    value = runpy.run_path(path)['solve']()\n    return {'gain': value, 'tokens_key': (value - 3) ** 2}\n"
    (toy / "evaluator.py").write_text("import runpy\ndef evaluate(path):\n" + lines)
    words = ("search.pareto_objectives=[gain,tokens_key]", "search.higher_is_better.tokens_key=false")
    run = search("-s", "adaevolve", *words, "iterations=4")
    assert [point["objectives"]["gain"] for point in run.summary["pareto_front"]] == [3, 4, 5]
    assert sorted(path.name for path in (run.folder / "best/front").iterdir()) == ["2.py", "3.py", "4.py"]
    assert run.summary["best_score"] == 1.5 and "raise gain, lower tokens_key" in server.calls[0].prompt


def test_with_no_seed_a_metric_that_never_comes_stops_the_run(search, server, capsys):
    answering(server, worse())
    search("fitness_key=dobled", files=["evaluator.py"], code=2)
    assert "numbers only for: combined_score, doubled" in capsys.readouterr().err and len(server.calls) == 5


def test_templates_and_variations(search, server, toy):
    (toy / "words").mkdir()
    template = "# Current program\n{{ parent.text }}\nBe {{ tone }}.\n"
    (toy / "words/user.j2").write_text(template, encoding="utf-8-sig", newline="\r\n")
    variations = json.dumps({"tone": ["calm", "{{ 7 * 7 }}"], "goal": ["up", "higher"]})
    (toy / "c.yaml").write_text(f"prompt: {{task: 'Go {{goal}}, {{not}} down.', variations: {variations}}}")
    search("-c", "c.yaml", "prompt.template_dir=words", "iterations=40")
    seen = {re.search(r"Go (\w+), \{not\} down.*Be (.*)\.$", call.prompt, re.DOTALL).groups() for call in server.calls}
    assert seen == set(itertools.product(["up", "higher"], ["calm", "{{ 7 * 7 }}"]))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("usr.j2", "", "Did you mean 'user.j2'?"),
        ("user.j2", "\n{% if %}", "line 2"),
        ("user.j2", "{{ parnt }}", "'parnt'"),
    ],
)
def test_a_bad_template_costs_nothing(search, server, toy, capsys, name, text, message):
    (toy / "words").mkdir()
    (toy / "words" / name).write_text(text)
    search("prompt.template_dir=words", code=2)
    assert message in capsys.readouterr().err and not server.calls


def test_the_plug_ins_of_the_docs_run_and_resume_from_another_folder(toy, server, resume, monkeypatch):
    for name, code in re.findall(r"```python\n# (\w+\.py)\n(.*?)```", EXTENDING, re.DOTALL):
        (toy / name).write_text(code)
    assert (toy / "annealing.py").read_text().count("\n") < 50
    words = [
        word.strip('"')
        for line in re.findall("discover run seed.py evaluator.py (.*)", EXTENDING)
        for word in line.split()
    ]
    server.default = lambda call: assign(call.value + 1)(call)
    command = ["run", "seed.py", "evaluator.py", "-m", "toy", "--api-base", server.url, "-o", "out", "-i", "4"]
    assert main([*command, *words, "in_flight=1", "wandb.mode=disabled"]) == 0
    monkeypatch.chdir("/")
    run = resume("-i", "8")
    assert run.summary["search"] == "annealing" and {p.origin for p in run.programs} == {"seed", "diff", "scale"}
    assert all(re.search(r"Be (bold|careful)\..*Explain nothing\.$", call.prompt, re.DOTALL) for call in server.calls)
