"""The two protocols: the shell commands that run an evaluator, and how what they leave becomes an Evaluation."""

import json
from dataclasses import replace
from typing import Any

from discover.evaluate.containers.calls import Outcome
from discover.evaluate.containers.container import Container
from discover.evaluate.containers.task import REWARDS, SCRIPT, TESTS, ContainerTask
from discover.evaluate.result import judge
from discover.records import Evaluation, Status
from discover.task import Scoring
from discover.text import excerpt

TEST_SCRIPT = f"{TESTS}/test.sh"
_FORGED = "not-written-by-the-tests"
_SIGNALLED = range(128 + 1, 128 + 65)

# The shell stays as the first process, which nothing in the container can signal, and whose end ends all the others.
RUN_EVALUATOR = f'{SCRIPT} "$@"\nexit $?'

# A reward that came with the image is none, and nor is one that the tests could not have written over.
# If a process outlives the tests, the rewards are put aside, and a decoy shows whether it is there to rewrite them.
RUN_TESTS = f"""\
rm -f {REWARDS}/reward.txt {REWARDS}/reward.json
bash -c {TEST_SCRIPT}
code=$?
kill -STOP -1 2>/dev/null && others=yes || others=
cd {REWARDS} || exit $code
for file in reward.txt reward.json; do
  [ ! -e $file ] || [ -w $file ] || {{ rm -f reward.*; printf {_FORGED} >reward.txt; exit $code; }}
done
[ -n "$others" ] || exit $code
[ -f reward.txt ] && txt=$(cat reward.txt) || unset txt
[ -f reward.json ] && json=$(cat reward.json) || unset json
rm -f reward.txt reward.json
echo 0 | tee reward.txt >reward.json
kill -CONT -1; sleep 1; kill -KILL -1
[ "$(cat reward.txt):$(cat reward.json)" = 0:0 ] || {{ txt={_FORGED}; unset json; }}
rm -f reward.txt reward.json
[ -z "${{txt+set}}" ] || printf %s "$txt" >reward.txt
[ -z "${{json+set}}" ] || printf %s "$json" >reward.json
exit $code"""


def from_output(outcome: Outcome, task: ContainerTask, scoring: Scoring) -> Evaluation:
    """Of evaluate.sh, which prints one JSON object."""
    script = task.anchor.name
    if outcome.code:
        return _error(f"{script} exited with code {outcome.code}.", outcome.tail)
    report = _parsed(outcome.out, f"The output of {script}")
    if isinstance(report, Evaluation):
        return replace(report, feedback=f"{report.feedback} Print all else to stderr.")
    metrics, artifacts = report.get("metrics") or {}, report.get("artifacts") or {}
    if not (isinstance(metrics, dict) and isinstance(artifacts, dict)):
        return _error(f'In the output of {script}, "metrics" and "artifacts" must be JSON objects.')
    score = {name: report[name] for name in ("combined_score",) if name in report}
    evaluation = judge(score | metrics, artifacts, scoring)
    if (status := report.get("status", "success")) == "success":
        return evaluation
    cause = excerpt(str(artifacts.get("error") or f"{script} reported the status {status!r}."))
    failure = Status.TIMEOUT if status == "timeout" else Status.ERROR
    return Evaluation(failure, None, evaluation.metrics, evaluation.artifacts, cause)


def from_rewards(outcome: Outcome, container: Container, task: ContainerTask, scoring: Scoring) -> Evaluation:
    """Of test.sh, whose exit code means nothing unless it was killed."""
    if outcome.code in _SIGNALLED:
        return _error(f"tests/test.sh was killed (exit code {outcome.code}), so no reward counts.", outcome.tail)
    table, text = (container.read(f"{REWARDS}/reward.{kind}") for kind in ("json", "txt"))
    if text == _FORGED.encode():
        return Evaluation(
            Status.INVALID, feedback="Something made the reward read-only, or rewrote it after the tests."
        )
    if table is not None and text is not None and task.names_only_text_reward:
        return Evaluation(Status.INVALID, feedback="Something wrote reward.json, which no file in tests/ names.")
    if table is not None:
        rewards = _parsed(table, f"{REWARDS}/reward.json")
        return rewards if isinstance(rewards, Evaluation) else _rewarded(rewards, scoring)
    if text is None:
        return _error(f"tests/test.sh exited with code {outcome.code} and left no reward in {REWARDS}.", outcome.tail)
    try:
        return _rewarded({"reward": float(words := text.decode("utf-8-sig", "replace"))}, scoring)
    except ValueError:
        return _error(f"{REWARDS}/reward.txt must hold one number, but holds {excerpt(words, 200)!r}.")


def _rewarded(rewards: dict[str, Any], scoring: Scoring) -> Evaluation:
    score = next(({"combined_score": rewards[name]} for name in ("reward", "score") if name in rewards), {})
    return judge(score | rewards, {}, scoring)


def _parsed(data: bytes, what: str) -> dict[str, Any] | Evaluation:
    try:
        value = json.loads(text := data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        return _error(f"{what} is not JSON ({error}): {excerpt(text, 300)!r}.")
    return value if isinstance(value, dict) else _error(f"{what} is not a JSON object: {excerpt(text, 300)!r}.")


def _error(cause: str, output: str = "") -> Evaluation:
    return Evaluation(Status.ERROR, feedback=f"{excerpt(output, 1_000).strip()}\n{cause}".lstrip())
