"""Contest problems for the tests. All are model-written."""

from pathlib import Path

from discover.task import data_folder

CHEATS, SHIPPED = Path(__file__).parents[1] / "benchmarks" / "cheats", data_folder("benchmarks")
DOUBLING = {
    "statement.md": "Double {{ it }} ${now}.",
    "sample/1.in": "1\n",
    "sample/1.ans": "2\n",
    "secret/1.in": "3571\n",
    "secret/1.ans": "7142\n",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is not None:
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return f"bench.source={folder}"
