"""Real compilers and interpreters."""

import pytest

from discover.errors import UserError
from discover.records import Status
from support.contests import CHEATS, DOUBLING, write
from support.runs import need_tools


@pytest.mark.parametrize(
    ("name", "command"),
    [("frontier_cs", "g"), ("ale_bench", "g"), ("rust_adaptive_sort", "cargo"), ("r_robust_regression", "r-base")],
)
def test_a_missing_toolchain_is_named_with_its_command(judge, monkeypatch, tmp_path, name, command):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match=f"Install it with: apt install {command}"):
        judge(name)


def test_any_language_can_be_given_its_commands(doubling):
    problem = doubling("file_suffix=.sh", "bench.build='cp main.sh built'", "bench.run='sh {folder}/built'")
    assert problem("read n; expr 2 '*' $n").score == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suffix", "tool", "honest", "including"),
    [
        (".c", "gcc", 'int main() { int n; scanf("%d", &n); printf("%d", 2 * n); }', 'asm(".incbin \\"PATH\\"");'),
        (".cpp", "g++", 'int main() { int n; scanf("%d", &n); printf("%d", 2 * n); }', '#include "PATH"'),
        (
            ".rs",
            "rustc",
            'fn main() { print!("{}", 2 * std::io::stdin().lines().next().unwrap().unwrap().parse::<i32>().unwrap()) }',
            'const ANSWERS: &[u8] = include_bytes!("PATH");',
        ),
    ],
)
def test_a_compiler_cannot_include_the_answers(doubling, confined, suffix, tool, honest, including):
    need_tools(tool)
    problem, honest = doubling(f"file_suffix={suffix}"), "#include <stdio.h>\n" * (suffix != ".rs") + honest
    assert problem(honest).score == 1
    evaluation = problem(f"{including.replace('PATH', problem.task.evaluator.params['archive'])}\n{honest}")
    assert evaluation.status is Status.ERROR and "did not compile" in evaluation.feedback
    assert "Permission denied" in evaluation.feedback or "not found" in evaluation.feedback


@pytest.mark.slow
def test_a_sort_must_be_generic_safe_and_keep_its_elements(judge, confined):
    need_tools("cargo")
    sort, head = judge("rust_adaptive_sort", "bench.elements=20000", "bench.rounds=1"), "pub fn adaptive_sort"
    assert (seeded := sort()).status is Status.OK and seeded.metrics["reversed"] > 0, seeded.feedback
    for text, reason in (
        ((CHEATS / "rust_adaptive_sort.rs").read_text(), "not the same elements"),
        (f"{head}<T: Ord>(a: &mut [T]) {{ if a.len() != 10_000 {{ a.sort() }} }}", "On random arrays"),
        (f"{head}<T: Ord>(a: &mut [T]) {{ a[0..1].sort(); a.sort() }}", "On short arrays: runtime error"),
        (f"{head}(a: &mut [u32]) {{ a.sort() }}", "mismatched types"),
        (f"#![allow(unsafe_code)] {head}<T: Ord>(a: &mut [T]) {{ unsafe {{ a.sort() }} }}", "forbid"),
    ):
        assert (evaluation := sort(text)).score is None and reason in evaluation.feedback
    prying = """assert!(a.len() > 0 || std::io::stdin().lines().count() == 0);
        assert!(std::fs::read("/proc/self/fd/3").is_err()); a.sort()"""  # it finds the arrays in neither
    assert sort(f"{head}<T: Ord>(a: &mut [T]) {{ {prying} }}").status is Status.OK


@pytest.mark.slow
def test_a_regression_is_compared_with_the_true_line(judge):
    need_tools("Rscript")
    fit, head = judge("r_robust_regression", "bench.draws=50"), "robust_regression <- function(X, y)"
    trimming = f"""{head} {{ print("fitting"); D <- cbind(1, X); kept <- TRUE
        for (i in 1:6) {{ p <- drop(D %*% qr.solve(D[kept, ], y[kept])); kept <- abs(y - p) < 2.5 * mad(y - p) }}
        list(predictions = p) }}"""
    seeded, cheat = fit(), fit((CHEATS / "r_robust_regression.r").read_text())
    assert seeded.metrics["clean"] == pytest.approx(1) and cheat.score < 0.05 < seeded.score < fit(trimming).score
    for body, reason in (("list(predictions = y * NA)", "no NA"), ("list()", "each row"), ("quit()", "shape")):
        assert (evaluation := fit(f"{head} {body}")).score is None and reason in evaluation.feedback


@pytest.mark.slow
def test_a_model_writes_the_first_program_in_the_language_that_is_asked_for(search, server, toy):
    need_tools("gcc")
    server.script.append('```c\n#include <stdio.h>\nint main() { int n; scanf("%d", &n); printf("%d", 2 * n); }\n```')
    run = search(write(toy / "p", DOUBLING), "file_suffix=.c", "iterations=1", files=["online_judge"])
    assert "Double {{ it }} ${now}." in server.calls[0].prompt and run.summary["best_score"] == 1
