"""BM25 over a corpus of passages. It runs once, in the driver: what is retrieved does not depend on the prompt."""

import json
import logging
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from discover.bench.data import stored
from discover.bench.tables import filled, has_column, read_rows
from discover.errors import UserError
from discover.text import digest

K1, B = 0.9, 0.4
WIKIPEDIA = "wiki.abstracts.2017"

log = logging.getLogger(__name__)


def retrieve(corpus: Sequence[str], queries: Sequence[str], count: int) -> list[list[str]]:
    """For each query, the best passages that share a word with it."""
    import bm25s
    import Stemmer

    def tokens(texts: Sequence[str]) -> object:
        return bm25s.tokenize(texts, stopwords="en", stemmer=Stemmer.Stemmer("english"), show_progress=False)

    logging.getLogger("bm25s").setLevel(logging.WARNING)
    index = bm25s.BM25(k1=K1, b=B)
    index.index(tokens(corpus), show_progress=False)
    found, scores = index.retrieve(tokens(queries), k=min(count, len(corpus)), show_progress=False)
    ranked = (sorted(zip(-weights, places, strict=True)) for places, weights in zip(found, scores, strict=True))
    return [[corpus[place] for weight, place in row if weight] for row in ranked]


def retrieve_from(path: Path, queries: Sequence[str], count: int) -> list[list[str]]:
    """The result is kept, because indexing Wikipedia is slow."""
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check bench.corpus.")
    key = digest([path.resolve(), path.stat().st_size, path.stat().st_mtime_ns, queries, count, K1, B])

    def retrieved() -> bytes:
        corpus = list(_abstracts(path)) if path.name.lower().startswith(WIKIPEDIA) else _passages(path)
        return json.dumps(retrieve(corpus, queries, count)).encode()

    found: list[list[str]] = json.loads(stored(f"{key}.json", retrieved).read_bytes())
    return found


def _passages(path: Path) -> list[str]:
    texts = filled(table := read_rows(path), "text")
    titles = table.texts("title") if has_column(table, "title") else {}
    return [f"{titles[line]} | {text}" if titles.get(line) else text for line, text in texts.items()]


def _abstracts(path: Path) -> Iterator[str]:
    log.warning("Indexing %s. This is done once for a set of questions, and takes minutes and gigabytes.", path.name)
    try:
        if path.suffix.lower() == ".jsonl":
            with path.open("rb") as lines:
                yield from _titled(lines)
            return
        with tarfile.open(path, "r|*") as archive:
            member = next(member for member in archive if Path(member.name).name == f"{WIKIPEDIA}.jsonl")
            yield from _titled(archive.extractfile(member) or ())
    except (OSError, EOFError, ValueError, LookupError, TypeError, StopIteration, tarfile.TarError) as error:
        raise UserError(f"{path} does not hold Wikipedia's abstracts ({error!r}). Get the file again.") from None


def _titled(lines: Iterable[bytes]) -> Iterator[str]:
    return (f"{page['title']} | {' '.join(page['text'])}" for page in map(json.loads, filter(bytes.strip, lines)))
