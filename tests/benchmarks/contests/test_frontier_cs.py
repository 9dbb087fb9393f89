"""Checkouts, checkers and interactors."""

import pytest

from discover.bench.judge.judging import checked
from discover.bench.judge.running import Ran
from discover.errors import UserError
from support.contests import CHEATS, SHIPPED, write
from support.runs import need_tools

INTERACTOR = r"""
#include <cstdio>
int main(int, char **paths) {
    int secret, guess, asked = 0;
    fscanf(fopen(paths[1], "r"), "%d", &secret);
    while (scanf("%d", &guess) == 1) {
        asked++, puts(guess == secret ? "yes" : "no"), fflush(stdout);
        if (guess == secret) return fprintf(stderr, "It was %d. Ratio: %f", secret, 1.0 / asked), 7;
    }
    return 1;
}"""
GUESSING = {
    "algorithmic/problems/7/statement.txt": "Guess the number.",
    "algorithmic/problems/7/config.yaml": "\ufefftype: interactive\r\ntime: 500ms\r\nsubtasks:\r\n- n_cases: 1\r\n",
    "algorithmic/problems/7/interactor.cc": INTERACTOR,
    "algorithmic/problems/7/testdata/1.in": "4\n",
    "algorithmic/problems/7/testdata/1.ans": "",
}
COUNT_UP = "n = 1\nwhile input(f'{n}\\n') == 'no': n += 1\n"


@pytest.mark.parametrize(
    ("problem", "files", "message"),
    [
        (8, {}, "has no problem 8. Set bench.problem to one of 7"),
        (7, {"config.yaml": None}, "no checkout of Frontier-CS.*git clone"),
        (7, {"testdata/1.in": None}, "There is no .*1.in"),
        (7, {"config.yaml": "time: 2\nsubtasks: []"}, "wrong at time"),
        (7, {"config.yaml": "subtasks: []"}, "names no case"),
        (7, {"config.yaml": "subtasks: ["}, "is not YAML"),
    ],
)
def test_a_faulty_checkout_is_named(judge, tmp_path, problem, files, message):
    source = write(tmp_path, GUESSING | {f"algorithmic/problems/7/{name}": text for name, text in files.items()})
    with pytest.raises(UserError, match=message):
        judge("frontier_cs", source, f"bench.problem={problem}", "file_suffix=.py")


@pytest.mark.parametrize(
    ("code", "message", "ratios"),
    [
        (0, "ok", (1, 1)),
        (7, "points 0.5 Ratio: 0.5000, RatioUnbounded: 1.2500.", (0.5, 1.25)),
        (7, "Ratio: 2.5e-01", (0.25, 0.25)),
        (7, "points 3", (0, 0)),
        (1, "wrong answer Expected a number, found 'Ratio: 1.0'", (0, 0)),
        (7, "Read 'Ratio: 1.0'. Ratio: 0.1", (0.1, 0.1)),
        (0, "Read 'Ratio: 99'", (1, 1)),
        (-11, "Ratio: 1", (0, 0)),
    ],
)
def test_a_checker_is_believed_but_not_what_it_quotes(code, message, ratios):
    verdict = checked(Ran(code, 0, "", message, b""))
    assert (verdict.ratio, verdict.unbounded) == ratios


@pytest.mark.slow
def test_an_interactor_scores_a_dialogue_and_keeps_its_secret(judge, tmp_path, confined):
    need_tools("g++")
    settings = write(tmp_path, GUESSING), "bench.problem=7", "file_suffix=.py"
    problem = judge("frontier_cs", *settings)
    assert (evaluation := problem(COUNT_UP)).score == 25 and "It was" not in evaluation.artifacts["note"]
    assert "It was 4" in judge("frontier_cs", *settings, "bench.reveal=true")(COUNT_UP).artifacts["note"]
    assert [problem(text).score for text in ("print(4)", "print(3)", "input()", f"{COUNT_UP}1 / 0")] == [100, 0, 0, 0]
    peek = "import glob\nfor path in glob.glob('/proc/*/cwd/in.txt') + glob.glob('../*/in.txt'): print(*open(path))"
    assert problem(peek).score == 0


@pytest.mark.slow
def test_frontier_cs_gives_the_jurys_answers_full_marks(judge):
    need_tools("g++")
    data, example = SHIPPED / "frontier_cs/example/testdata", judge("frontier_cs")
    assert example().score == pytest.approx(88.03) and example((CHEATS / "frontier_cs.cpp").read_text()).score == 0
    answers = {path.read_text().split()[0]: path.with_suffix(".ans").read_text() for path in data.glob("*.in")}
    assert judge("frontier_cs", "file_suffix=.py")(f"print({answers}[input().split()[0]])").score == 100
