import contextlib
import json
import random
from pathlib import Path
from typing import Annotated, Any

from discover.bench.data import GENERATED, PUBLISHED, Published, workload_name
from discover.bench.instance import Instance, between
from discover.bench.retrieval import WIKIPEDIA, retrieve, retrieve_from
from discover.bench.tables import filled, has_column, read_rows
from discover.errors import UserError
from discover.llm.models import TASK
from discover.text import digest

HOTPOTQA = Published("hotpotqa/hotpot_qa", tuple(f"fullwiki/train-0000{part}-of-00002.parquet" for part in (0, 1)))
ABSTRACTS = Published("dspy/cache", (f"{WIKIPEDIA}.tar.gz",), kind="model")
# A model-written gazetteer of places that do not exist, so that only the passages hold the answers.
ISLANDS = "Varnholm Oskery Tullavik Brenmoor Halsund Quillay Dorvane Skerrin Maravel Issholt Pendrey Norlith".split()  # noqa: SIM905
LIGHTS = "Gannet Cinder Harrow Lantern Petrel Thistle Anvil Kestrel Bramble Tallow Marram Fulmar".split()  # noqa: SIM905
SEAS = ("Amber Sea", "Gulf of Tern", "Pale Strait", "Sea of Reeds")
EXPORTS = ("smoked eel", "slate", "wool", "sea salt", "barley", "copper ore")
Question = dict[str, Any]


def prepare(
    source: str,
    corpus: str | None,
    questions: Annotated[int, between(1, 10_000)],
    passages: Annotated[int, between(0, 100)],
    question_column: str,
    answer_column: str,
    max_chars: Annotated[int, between(1)],
) -> Instance:
    """`source` may also be a table of the user's own."""
    root, gazetteer = Path(source).expanduser(), list[str]()
    if source == GENERATED:
        gazetteer, everything = _gazetteer()
        search, held_out = _halves(everything, questions)
    elif source == PUBLISHED or root.is_dir():
        search, held_out = _hotpotqa(source, questions)
        corpus = corpus or (str(next(root.rglob(f"{WIKIPEDIA}.jsonl"), source)) if root.is_dir() else source)
    else:
        search, held_out = _halves(_own(root, question_column, answer_column), questions)
    both, texts = search + held_out, [question["text"] for question in search + held_out]
    if passages and (corpus or gazetteer):
        found = retrieve_from(_corpus(corpus), texts, passages) if corpus else retrieve(gazetteer, texts, passages)
        for question, retrieved in zip(both, found, strict=True):
            question["passages"] += retrieved
    name = GENERATED if source == GENERATED else workload_name(source, digest(both))
    params = {"name": name, "questions": search, "max_chars": max_chars}
    final = Instance(params=params | {"questions": held_out})
    unseen = (root,) if source not in (GENERATED, PUBLISHED) and root.is_file() else ()  # by agentic mode too
    return Instance(None, name, params, hide=unseen, held_out=final, models=(TASK,))


def _corpus(corpus: str) -> Path:
    path = Path(corpus).expanduser()
    return ABSTRACTS.find(corpus)[0] if corpus == PUBLISHED or path.is_dir() else path


def _question(text: str, *answers: str, context: str = "") -> Question:
    return {"text": text, "answers": list(answers), "passages": [context] if context else []}


def _halves(everything: list[Question], count: int) -> tuple[list[Question], list[Question]]:
    random.Random(1).shuffle(everything)
    return everything[::2][:count], everything[1::2][:count]


def _hotpotqa(source: str, count: int) -> tuple[list[Question], list[Question]]:
    """SkyDiscover's cut: the search draws from the last fifth, and the held-out set from the first two."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        tables = [pq.read_table(path, columns=["question", "answer"]) for path in HOTPOTQA.find(source)]
    except pa.ArrowException as error:
        raise UserError(f"The files in {source} are not HotPotQA's ({error}). Get them again.") from None
    rows = [_question(row["question"], row["answer"]) for table in tables for row in table.to_pylist()]
    search, held_out = rows[int(0.8 * len(rows)) :], rows[: int(0.4 * len(rows))]
    return _sample(search, count), _sample(held_out, count)


def _sample(rows: list[Question], count: int) -> list[Question]:
    return random.Random(1).sample(rows, count) if count < len(rows) else rows


def _own(path: Path, question_column: str, answer_column: str) -> list[Question]:
    """A question that comes twice is one with two answers, or it could be on both sides."""
    table, found = read_rows(path), dict[tuple[str, str], Question]()
    answers, contexts = filled(table, answer_column), table.texts("context") if has_column(table, "context") else {}
    for line, text in filled(table, question_column).items():
        context = contexts.get(line, "")
        question = found.setdefault((" ".join(text.lower().split()), context), _question(text, context=context))
        question["answers"] += [answer for answer in _answers(answers[line]) if answer not in question["answers"]]
    if len(found) < 2:
        raise UserError(f"{path} has only one question. Give it more: half of them are held out.")
    return list(found.values())


def _answers(cell: str) -> list[str]:
    """A JSON list of texts gives several right answers."""
    with contextlib.suppress(ValueError, RecursionError):
        listed = json.loads(cell)
        if isinstance(listed, list) and listed and all(isinstance(item, str) and item.strip() for item in listed):
            return listed
    return [cell]


def _gazetteer() -> tuple[list[str], list[Question]]:
    """Most questions take two passages."""
    rng, corpus, asked = random.Random(0), [], []
    years, seas = rng.sample(range(1790, 1930), len(ISLANDS)), [rng.choice(SEAS) for _ in ISLANDS]
    for i, (island, word) in enumerate(zip(ISLANDS, LIGHTS, strict=True)):
        light, export, other = f"{word} Light", rng.choice(EXPORTS), (i + 1) % len(ISLANDS)
        corpus += [
            f"{island} | {island} is an island in the {seas[i]}. Its harbour, below {word} Head, ships {export}.",
            f"{light} | {light} is a lighthouse on {island}. It was first lit in {years[i]}.",
        ]
        older = light if years[i] < years[other] else f"{LIGHTS[other]} Light"
        asked += [
            _question(f"What is shipped from the island that has {light}?", export),
            _question(f"In what year was the lighthouse on {island} first lit?", str(years[i])),
            _question(f"Which was lit first, {light} or {LIGHTS[other]} Light?", older),
            _question(
                f"Do {island} and {ISLANDS[other]} lie in the same waters?", ("no", "yes")[seas[i] == seas[other]]
            ),
        ]
    return corpus, asked
