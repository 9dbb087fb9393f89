"""Loads each task's data here, where there is a network, and hands the scorer only the documents that it needs."""

import logging
import os
import random
from pathlib import Path
from typing import Annotated, Any

from discover.bench.data import GENERATED, PUBLISHED, require
from discover.bench.instance import Instance, between
from discover.errors import UserError
from discover.llm.models import TASK
from discover.task import read_text
from discover.text import digest, excerpt

SHIPPED = "word_problems"
HERE = Path(__file__).parent
Docs = list[dict[str, Any]]


def prepare(
    tasks: str | list[str],
    source: str,
    metric: str | None,
    questions: Annotated[int, between(1, 10_000)],
    shots: Annotated[int, between(0, 100)] | None,
    max_chars: Annotated[int, between(1)],
) -> Instance:
    require("lm_eval", "lm-eval")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")
    logging.getLogger("lm_eval").setLevel(logging.ERROR)
    if not (names := list(dict.fromkeys([tasks] if isinstance(tasks, str) else tasks))):
        raise UserError("bench.tasks is empty. Name a task, such as gsm8k.")
    if source != PUBLISHED and not Path(source).expanduser().is_dir():
        raise UserError(f"There is no folder {source}. Set bench.source to {PUBLISHED}, or to a copy of the data set.")
    files, search, held_out, samples = list(map(_file, names)), [], [], []
    for file in files:
        task = _loaded(file, source)
        examples, ours, theirs = _documents(task, questions, (task.config.num_fewshot or 0) if shots is None else shots)
        place = file.name if file.parent == HERE else str(file)  # a node may have the benchmarks elsewhere
        search.append({"file": place, "digest": digest(read_text(file, "task")), "shots": examples, "docs": ours})
        held_out.append(search[-1] | {"docs": theirs})
        samples.append(f"A question of {task.task_name}:\n{excerpt(str(task.doc_to_text(ours[0])), 1000)}")
    name = GENERATED if names == [SHIPPED] else ", ".join(file.stem for file in files)
    params = {"name": name, "tasks": search, "metric": metric, "max_chars": max_chars}
    statement, folders = "\n\n".join(samples), tuple(file.parent for file in files)
    final = Instance(params=params | {"tasks": held_out})
    return Instance(None, name, params, folders, held_out=final, statement=statement, models=(TASK,))


def _file(name: str) -> Path:
    if name == SHIPPED:
        return HERE / f"{name}.yaml"
    if name.endswith((".yaml", ".yml")):
        return Path(name).expanduser().absolute()
    from discover.bench.lm_tasks import task_file

    return task_file(name)


def _loaded(file: Path, source: str) -> Any:
    import datasets
    from lm_eval.api.task import ConfigurableTask

    from discover.bench.lm_tasks import task_config

    read_text(file, "task")
    datasets.disable_progress_bars()
    try:
        config = task_config(file)
        if config.get("output_type", "generate_until") != "generate_until":
            raise UserError(
                f"{file.stem} needs log-probabilities, which a chat model does not give. "
                "Choose a task whose output_type is generate_until, such as gsm8k."
            )
        if any(config.get(key) for key in ("class", "unsafe_code", "doc_to_image", "doc_to_audio")):
            raise UserError(
                f"{file.stem} is a Python class, runs what the model writes, or is not text. Choose another."
            )
        folder = {} if source == PUBLISHED else {"dataset_path": str(Path(source).expanduser().absolute())}
        return ConfigurableTask(config=config | folder)
    except UserError:
        raise
    except ImportError as error:
        raise UserError(f"{file.stem} needs another package. Install it: {error}") from None
    except Exception as error:  # of the task's own code, of the hub or of its HTTP library
        raise UserError(
            f"Cannot load the task {file} ({type(error).__name__}: {excerpt(str(error), 300)}). Check the file and the "
            "network, or set bench.source to the folder from: hf download DATASET --repo-type=dataset --local-dir=data"
        ) from None


def _documents(task: Any, count: int, shots: int) -> tuple[Docs, Docs, Docs]:
    """The worked examples, the search's documents and the held-out ones, no two of which are the same.

    The search draws on the test split only where the task has no other.
    """
    rng, config = random.Random(1), task.config
    taken = set[str]()

    def draw(docs: Any, count: int, in_order: bool = False) -> Docs:
        found: Docs = []
        for place in range(len(docs)) if in_order else rng.sample(range(len(docs)), len(docs)):
            if len(found) >= count:
                break
            if (text := digest(task.doc_to_text(docs[place]))) not in taken:
                taken.add(text)
                found.append(docs[place])
        return found

    examples = draw(task.fewshot_docs() or [], shots, task.fewshot_cfg.sampler == "first_n") if shots else []
    tested = config.test_split or config.validation_split
    splits = {config.training_split: task.training_docs, config.validation_split: task.validation_docs}
    other = next((docs() for split, docs in splits.items() if split and split != tested), None)
    held_out = draw(task.eval_docs, count if other else min(count, (len(task.eval_docs) - shots) // 2))
    search = draw(other or task.eval_docs, count)
    if len(examples) < shots or not (search and held_out):
        raise UserError(
            f"{task.task_name} has too few documents to hold some out, with {shots} shots. Lower bench.shots."
        )
    return examples, search, held_out
