"""Runs a task of lm-evaluation-harness on documents that are given, so that it needs no network."""

import difflib
import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lm_eval.tasks
from datasets import Dataset
from lm_eval.api.model import LM
from lm_eval.api.task import ConfigurableTask
from lm_eval.evaluator import evaluate
from lm_eval.tasks._yaml_loader import load_yaml

from discover.bench.asking import Messages
from discover.errors import UserError

Docs = list[dict[str, Any]]
Ask = Callable[..., list[str]]


def task_config(file: Path) -> dict[str, Any]:
    config: dict[str, Any] = load_yaml(file)
    return {key: value for key, value in config.items() if key not in ("tag", "group", "task_list")}


def task_file(name: str) -> Path:
    """Most of the harness's tasks are named as their files are, which spares reading its thousands of others."""
    alike = (file for file in Path(lm_eval.tasks.__file__).parent.rglob("*.yaml") if file.stem == name)
    if len(files := [file for file in alike if load_yaml(file, resolve_func=False).get("task") == name]) == 1:
        return files[0]
    if name in (index := _index()).all_subtasks:
        return Path(index.task_index[name].yaml_path)
    if name in index.all_tasks:
        raise UserError(f"'{name}' is a group of tasks. Name those that you want in bench.tasks, one by one.")
    close = difflib.get_close_matches(name, index.all_subtasks)
    raise UserError(
        f"Unknown task '{name}'. `lm-eval ls subtasks` lists them. The nearest: {', '.join(close) or 'none'}."
    )


@functools.cache
def _index() -> Any:
    return lm_eval.tasks.TaskManager()


def run_task(file: Path, shots: Docs, docs: Docs, instruction: str, ask: Ask) -> dict[str, Any]:
    """The harness's own results. The documents have been through the task's `process_docs` already."""
    config = task_config(file)
    fewshot = {"sampler": "first_n", "samples": shots, "split": None, "process_docs": None}
    config |= dict.fromkeys(("training_split", "validation_split", "fewshot_split", "process_docs"))
    config |= {"custom_dataset": lambda **_: {"test": Dataset.from_list(docs)}, "test_split": "test"}
    config |= {"num_fewshot": len(shots), "fewshot_config": (config.get("fewshot_config") or {}) | fewshot}
    task = ConfigurableTask(config=config)
    results: dict[str, Any] = evaluate(
        _Chat(ask),
        {"tasks": {task.task_name: task}},
        bootstrap_iters=0,
        system_instruction=instruction,
        apply_chat_template=True,
        fewshot_as_multiturn=True,
    )
    return results


class _Chat(LM):  # type: ignore[misc]
    tokenizer_name = ""

    def __init__(self, ask: Ask) -> None:
        super().__init__()
        self._ask = ask

    def apply_chat_template(self, chat_history: Messages, add_generation_prompt: bool = True) -> str:
        return json.dumps(chat_history)

    def generate_until(self, requests: list[Any]) -> list[str]:
        """A reasoning model refuses stop words, and would spend the task's token limit on thought. Neither is sent."""
        settings = requests[0].args[1]
        replies = self._ask(
            [json.loads(request.args[0]) for request in requests], temperature=settings.get("temperature")
        )
        until = settings.get("until") or []
        for stop in filter(None, [until] if isinstance(until, str) else until):
            replies = [reply.partition(stop)[0] for reply in replies]
        return replies

    def loglikelihood(self, requests: list[Any]) -> Any:
        raise NotImplementedError("A chat model gives no log-probabilities.")

    loglikelihood_rolling = loglikelihood
