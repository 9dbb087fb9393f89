"""An instruction for answering questions, scored by HotPotQA's exact match."""

import re
import statistics
import string
import zlib
from collections import Counter
from pathlib import Path
from typing import Any

from discover.bench.asking import Messages, ask_each, mistakes, prompt_text
from discover.bench.records import scored
from discover.text import excerpt

FORMAT = "End your reply with a line that starts with 'Answer:' and gives the answer."
_ANSWER = re.compile(r"\banswer[*_]*:[*_\s]*(.*)", re.IGNORECASE)
_PUNCTUATION = str.maketrans("", "", string.punctuation + "\u2018\u2019\u201c\u201d")
_NUMBER, _THOUSANDS = re.compile(r"-?\d+(\.\d+)?"), re.compile(r"(?<=\d)(?<!^0),(?=\d{3}(?!\d))")
_AROUND = "*_`$%()'\" "
Question = dict[str, Any]  # its text, its answers and its passages


def run_file(program: Path, name: str, questions: list[Question], max_chars: int) -> list[str]:
    instruction = prompt_text(program, max_chars)
    return [_answer_in(reply) for reply in ask_each([_chat(instruction, question) for question in questions])]


def _chat(instruction: str, question: Question) -> Messages:
    passages = "".join(f"[{number}] {passage}\n\n" for number, passage in enumerate(question["passages"], 1))
    return [
        {"role": "system", "content": f"{instruction}\n\n{FORMAT}"},
        {"role": "user", "content": f"{passages}Question: {question['text']}"},
    ]


def _answer_in(reply: str) -> str:
    """Only the last counts, so that a reply cannot make several guesses."""
    return excerpt([reply, *_ANSWER.findall(reply)][-1].strip(), 1000)


def words(text: str) -> list[str]:
    """As HotPotQA has them, but that a lone number keeps its sign and point, and a lone "A" or "+" is an answer."""
    bare = _THOUSANDS.sub("", text.lstrip(_AROUND).rstrip(_AROUND + ".")).replace(",", ".")
    if _NUMBER.fullmatch(bare):
        return [bare.rstrip("0").removesuffix(".") if "." in bare else bare]
    plain = text.lower().translate(_PUNCTUATION).split()
    return [word for word in plain if word not in ("a", "an", "the")] or plain or text.split()


def f1(given: list[str], right: list[str]) -> float:
    if given != right and any(side in (["yes"], ["no"]) for side in (given, right)):
        return 0.0
    return 2 * (Counter(given) & Counter(right)).total() / (len(given) + len(right))


def score(answer: list[str], name: str, questions: list[Question], max_chars: int) -> dict[str, Any]:
    pairs = list(zip(answer, questions, strict=True))
    matches = [float(words(given) in map(words, question["answers"])) for given, question in pairs]
    overlaps = [max(f1(words(given), words(right)) for right in question["answers"]) for given, question in pairs]
    wrong = [(q["text"], given, q["answers"][0]) for (given, q), right in zip(pairs, matches, strict=True) if not right]
    rate, note = statistics.fmean(matches), mistakes(wrong, zlib.crc32(ascii(answer).encode()))
    return scored(rate, note, exact_match=rate, f1=statistics.fmean(overlaps), workload=name, example_scores=matches)
