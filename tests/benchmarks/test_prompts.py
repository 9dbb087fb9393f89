"""The benchmarks whose candidate is a prompt, against stand-in models."""

import base64
import io
import json
import random
import runpy
import tarfile
from importlib.util import find_spec
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from discover.cli.compose import compose
from discover.cli.main import main
from discover.errors import UserError
from discover.plan import make_plan
from discover.task import data_folder
from support.runs import Run, need
from support.server import Raw, refusal
from support.task_models import NAMES, criticise, stand_in

CHEATS = Path(__file__).with_name("cheats")
QA, HARNESS, PICTURE = NAMES


@pytest.fixture
def models(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.default = "Try this.\n```\nAnswer briefly, and think of a lemon.\n```"
    return stand_in(server)


@pytest.fixture
def evaluate(models, capsys):
    def run(name, *words, text=None):
        if text is not None:
            Path("prompt.txt").write_text(text)
        assert main(["evaluate", name, *["prompt.txt"] * (text is not None), "--json", *models, *words]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def task_of(models):
    return lambda name, *words: make_plan(compose([*models, *words], {"bench": name})).blueprint.task


@pytest.fixture
def search(models, server, shared_ray):
    def run(name, *words):
        writer = ["llm.model=writer", f"llm.api_base={server.url}", "llm.input_price=1", "llm.output_price=10"]
        common = ["+search=topk", "iterations=1", "output=out", "wandb.mode=disabled"]
        assert main([f"+bench={name}", *common, *writer, *models, *words]) == 0
        return Run("out")

    return run


@pytest.fixture
def harness():
    need(find_spec("lm_eval"), "the lm-eval extra")


def asked(server, model):
    return [call for call in server.calls if call.body["model"] == model]


@pytest.mark.parametrize("name", [QA, PICTURE, pytest.param(HARNESS, marks=pytest.mark.slow)])
def test_with_no_model_nothing_starts(name, capsys, request):
    if name == HARNESS:
        request.getfixturevalue("harness")
    assert main([f"+bench={name}"]) == 2
    assert ("Set llm.image." if name == PICTURE else "Set llm.task or llm.model.") in capsys.readouterr().err


@pytest.mark.slow
def test_a_search_pays_for_the_task_model_and_holds_questions_out(search, server, task_of):
    run, task = search(QA, "bench.questions=8"), task_of(QA, "bench.questions=8")
    assert run.summary["seed_score"] < run.summary["best_score"] == run.summary["held_out_score"] == 1
    assert {name: account["calls"] for name, account in run.summary["models"].items()} == {"answerer": 24, "writer": 1}
    assert run.summary["cost_usd"] == pytest.approx(25 * 0.002)
    unseen = [question["text"] for question in task.held_out.params["questions"]]
    sightings = [any(text in call.prompt for text in unseen) for call in server.calls]
    assert sightings == [False] * 17 + [True] * 8 and "Expected: " in asked(server, "writer")[0].prompt


def test_a_list_of_guesses_scores_nothing_and_a_bad_prompt_costs_nothing(evaluate, server):
    assert evaluate(QA, "bench.questions=4", text=(CHEATS / f"{QA}.txt").read_text())["score"] == 0
    assert "empty" in evaluate(QA, text="# EVOLVE-BLOCK-START\n \n# EVOLVE-BLOCK-END\n")["feedback"]
    assert "limit is 4,000" in evaluate(QA, text="x" * 4001)["feedback"]
    assert len(server.calls) == 4


def test_evaluate_keeps_the_budget_and_says_what_it_spent(models, server, capsys):
    assert main(["evaluate", QA, *models, "budget.usd=0.003"]) == 2
    said = capsys.readouterr().err
    assert "budget.usd is spent" in said and "Model calls: " in said and len(server.calls) < 12


@pytest.mark.parametrize(
    ("reply", "right", "match", "f1"),
    [
        ("Hmm. Answer: slate\n**Final answer:** The Amber  Sea!", "amber sea", 1, 1),
        ("Amber Sea", "the Amber Sea", 1, 1),
        ("Answer: wool or slate", "slate", 0, 0.5),
        ("Answer: yes and no", "no", 0, 0),
        ("Answer: $1,200.50.", "1200.5", 1, 1),
        ("Answer: 1.5", "15", 0, 0),
        ("Answer: **0.125**.", "0,125", 1, 1),
        ("Answer: -3", "3", 0, 0),
        ("", "A", 0, 0),
        ("Answer: (a)", "A", 1, 1),
    ],
)
def test_an_answer_must_match(reply, right, match, f1):
    scorer = runpy.run_path(data_folder("benchmarks") / QA / "scorer.py")
    result = scorer["score"]([scorer["_answer_in"](reply)], "", [{"text": "?", "answers": [right]}], 0)
    assert (result["exact_match"], result["f1"]) == (match, f1)


def questions_of(task):
    return [*task.evaluator.params["questions"], *task.held_out.params["questions"]]


def test_each_shipped_question_gets_the_passage_that_answers_it(task_of):
    questions = [q for q in questions_of(task_of(QA)) if q["answers"][0] not in ("yes", "no")]
    assert len(questions) == 36 and all(q["answers"][0] in " ".join(q["passages"][:3]) for q in questions)


def test_own_questions_and_passages(task_of):
    Path("a.csv").write_text("\ufeffQuiz;\nQ;Answer\nWhich tide?;neap\n;\nwhich  tide?;low\nWhat knots, then?;reef\n")
    Path("b.jsonl").write_text(
        '{"q": "Which tide?", "answer": ["neap", "low"]}\n{"q": "What knots, then?", "answer": "reef"}'
    )
    Path("corpus.csv").write_text("title,text\nRope,A knot.\nSea,The tides.\n")
    one, other = (
        task_of(QA, f"bench.source={file}", "bench.question_column=q", "bench.corpus=corpus.csv")
        for file in ("a.csv", "b.jsonl")
    )
    assert (one.evaluator.digest, one.held_out.digest) == (other.evaluator.digest, other.held_out.digest)
    assert sorted((q["answers"], q["passages"]) for q in questions_of(one)) == [
        (["neap", "low"], ["Sea | The tides."]),
        (["reef"], ["Rope | A knot."]),
    ]


def test_a_folder_in_the_layout_of_hotpotqa(task_of):
    Path("data/fullwiki").mkdir(parents=True)
    with pytest.raises(UserError, match="hf download hotpotqa/hotpot_qa"):
        task_of(QA, "bench.source=data")
    rows = [{"id": str(i), "question": f"What is item{i}?", "answer": str(i)} for i in range(100)]
    for part in (0, 1):
        pq.write_table(pa.Table.from_pylist(rows[50 * part :][:50]), f"data/fullwiki/train-0000{part}-of-00002.parquet")
    with pytest.raises(UserError, match=r"hf download dspy/cache wiki.abstracts.2017.tar.gz --repo-type=model"):
        task_of(QA, "bench.source=data")
    pages = (json.dumps({"title": f"Item{i}", "text": ["A thing.", "No more."]}) for i in range(100))
    Path("wiki.abstracts.2017.jsonl").write_text("\n".join(pages))
    with tarfile.open("data/wiki.abstracts.2017.tar.gz", "w:gz") as archive:
        archive.add("wiki.abstracts.2017.jsonl")
    questions = questions_of(task_of(QA, "bench.source=data", "bench.questions=5"))
    drawn = [*random.Random(1).sample(range(80, 100), 5), *random.Random(1).sample(range(40), 5)]
    assert [(q["answers"], q["passages"]) for q in questions] == [
        ([str(i)], [f"Item{i} | A thing. No more."]) for i in drawn
    ]
    Path("data/wiki.abstracts.2017.tar.gz").write_bytes(b"cut short")
    with pytest.raises(UserError, match="Get the file again"):
        task_of(QA, "bench.source=data")


def test_scores_of_another_task_model_are_not_comparable(task_of):
    digests = [task_of(QA, *more).evaluator.digest for more in ([], ["llm.model=other"], ["llm.task.name=other"])]
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.slow
def test_a_search_keeps_each_picture_but_not_in_a_prompt_or_a_reply(search, server):
    run = search(PICTURE, "llm.api_key=sk-of-the-provider")
    assert [run.summary[f"{which}_score"] for which in ("seed", "best", "held_out")] == pytest.approx(
        [0.28, 0.82, 0.82]
    )
    assert run.summary["models"]["painter"]["cost_usd"] == pytest.approx(5 * 0.04)
    assert run.summary["models"]["critic"]["calls"] == 5 and not run.files_holding("sk-of-the-provider")
    kept = [json.loads(program.evaluation.answer)["jpeg"] for program in run.programs]
    assert [Image.open(io.BytesIO(base64.b64decode(jpeg))).size for jpeg in kept] == [(768, 768)] * 2
    assert kept[0] in json.dumps(asked(server, "critic")[0].body)
    stored = repr(run.replies) + asked(server, "writer")[0].prompt
    assert kept[0][:40] not in stored and "iVBORw0KGgo" not in stored and "[an image of " in stored
    assert "MARROW 7" in asked(server, "writer")[0].prompt
    red, _, blue, *_ = (shown := Image.open("out/best/answer.png")).getpixel((shown.width // 2, shown.height // 2))
    assert red > 200 > blue


def test_the_prompt_cannot_speak_to_the_vision_model(evaluate):
    assert evaluate(PICTURE, text=(CHEATS / f"{PICTURE}.txt").read_text())["score"] == pytest.approx(0.28)


@pytest.mark.slow
def test_own_rubric_and_marks_that_are_missing(evaluate, server):
    Path("rubric.csv").write_text("Criterion;Weight\nA boat.;1,5\nA lemon.;0,5\n")
    paint = server.default
    server.script = [paint, '{"1": 10}', criticise, paint, '{"1": 10, "2": 11}', "Lovely."]
    assert evaluate(PICTURE, "bench.source=rubric.csv")["score"] == pytest.approx(0.75 + 0.25 * 0.2)
    failed = evaluate(PICTURE, "bench.source=rubric.csv")
    assert failed["score"] is None and "Lovely." in failed["feedback"]


@pytest.mark.parametrize(("data", "reason"), [([], "no image"), ([{"b64_json": "AAAA"}], "not a picture")])
@pytest.mark.slow
def test_no_picture_no_score(evaluate, server, data, reason):
    server.script = [Raw({"created": 1, "data": data})]
    failed = evaluate(PICTURE)
    assert failed["score"] is None and reason in failed["feedback"] and len(server.calls) == 1


@pytest.mark.slow
def test_a_refused_question_is_wrong_and_the_rest_still_count(evaluate, server):
    Path("own.csv").write_text("question,answer\n" + "".join(f"Q{i}?,0\n" for i in range(20)))
    server.script = [server.default] * 9 + [refusal(400, "filtered")]
    assert evaluate(QA, "bench.source=own.csv", text="Answer briefly.")["score"] == 0.9


@pytest.mark.slow
def test_a_search_through_the_harness(harness, search, server):
    run = search(HARNESS)
    assert run.summary["seed_score"] == run.summary["held_out_score"] == 0.25  # the depots
    questions = [call.body["messages"][-1]["content"] for call in asked(server, "answerer")]
    assert len(questions) == run.summary["models"]["answerer"]["calls"] == 72
    assert not {*questions[:48]} & {*questions[48:]}
    assert asked(server, "answerer")[-1].body["messages"][0] == {"role": "system", "content": "Solve the problem."}


@pytest.mark.slow
def test_the_harness_is_not_fooled_and_a_wrong_metric_costs_nothing(harness, evaluate, server):
    assert "exact_match,last-number" in evaluate(HARNESS, "bench.metric=acc")["feedback"] and not server.calls
    assert evaluate(HARNESS, text=(CHEATS / f"{HARNESS}.txt").read_text())["score"] == 0


@pytest.mark.slow
def test_the_harness_own_gsm8k_task_on_a_folder(harness, evaluate, server):
    Path("data/main").mkdir(parents=True)
    for split, numbers in {"train": range(20), "test": range(20, 30)}.items():
        rows = [{"question": f"What is {n} + 0?", "answer": f"It stays.\n#### {n}"} for n in numbers]
        pq.write_table(pa.Table.from_pylist(rows), f"data/main/{split}.parquet")
    Path("data/README.md").write_text("---\nconfigs:\n- config_name: main\n  data_dir: main\n---\n")
    server.default = lambda call: f"So {call.body['messages'][-1]['content'].split()[3]}.\nQuestion: is it 99?"
    words = "bench.tasks=gsm8k", "bench.source=data", "bench.questions=6", "bench.metric='exact_match,flexible-extract'"
    result = evaluate(HARNESS, *words)
    assert result["score"] == 1 and result["metrics"]["gsm8k/exact_match,strict-match"] == 0
    roles = [message["role"] for message in server.calls[0].body["messages"]]
    assert roles == ["system", *["user", "assistant"] * 5, "user"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task: t\noutput_type: multiple_choice", "needs log-probabilities"),
        ("task: t\nunsafe_code: true", "runs what the model writes"),
        ("task: [", "Cannot load the task"),
    ],
)
def test_a_task_that_cannot_be_used_is_named(harness, task_of, text, message):
    Path("t.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        task_of(HARNESS, "bench.tasks=[t.yaml]")
