import json
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.runs import fresh_environment, need

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@every_notebook
def test_a_notebook_is_kept_without_outputs(path):
    cells = json.loads(path.read_text())["cells"]
    assert cells and not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@pytest.mark.slow
@every_notebook
def test_a_notebook_runs_and_draws(path, tmp_path):
    need(find_spec("nbclient") and find_spec("ipykernel"), "the notebooks extra")
    import nbclient
    import nbformat

    client = nbclient.NotebookClient(nbformat.read(path, 4), timeout=300, resources={"metadata": {"path": tmp_path}})
    outputs = [output for cell in client.execute(env=fresh_environment()).cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert list(tmp_path.rglob("summary.json"))
