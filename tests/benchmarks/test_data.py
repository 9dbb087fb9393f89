"""Workloads from folders and from stand-ins for their hubs. All the data here is made up."""

import io
import json
import re
import urllib.request

import huggingface_hub
import numpy as np
import pytest

from discover.bench.instance import prepare
from discover.errors import UserError
from discover.task import data_folder

DEFAULTS = {
    "cloudcast": {"regions": 12},
    "txn_scheduling": {"transactions": 100},
    "llm_sql": {"rows": 100},
    "eplb": {"replicas": 6, "groups": 1, "nodes": 1, "gpus": 2, "layers": 1, "experts": 4},
}
SCENARIO = {"source_node": "aws:a", "dest_nodes": ["gcp:b"], "data_vol": 100, "num_partitions": 2}
LOADS = [{"logical_expert_load": [[4, 2, 1, 1] if step < 100 else [1, 1, 1, 9]]} for step in range(150)]
FILES = {
    "cost.csv": "src,dest,cost\naws:a,gcp:b,0.09\ngcp:b,aws:a,0.12\n",
    "throughput.csv": "src_region,dst_region,throughput_sent\naws:a,gcp:b,2e9\ngcp:b,aws:a,1e9\n",
    **{f"{name}.json": json.dumps(SCENARIO) for name in ("intra_aws", "intra_azure", "intra_gcp", "inter_agz")},
    "inter_gaz2.json": json.dumps(SCENARIO | {"egress_limit": {"aws": 1}}),
    "workloads.py": "".join(f"""WORKLOAD_{i} = '{{"a": "w-1", "b": "r-1"}}'\n""" for i in (1, 2, 3)),
    "expert-load.json": json.dumps({"load_history": LOADS}),
    "table.csv": 'id,town,size\n1,"Ålby, north",7\n2,"Ålby, north",\n',
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (folder := tmp_path / "data").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text, "utf-8")
    return folder


def instance(name, source):
    return prepare(data_folder("benchmarks") / name, DEFAULTS[name] | {"source": str(source)})


def on(bench, name, source, *more):
    return bench(name, f"bench.source={source}", *(f"bench.{key}={n}" for key, n in DEFAULTS[name].items()), *more)


@pytest.mark.parametrize(
    ("name", "file", "metric", "value"),
    [
        ("cloudcast", "", "cost", 5 * 9 + 2 * 1.08 * (4 * 100 + 200) / 3600),
        ("txn_scheduling", "", "makespan", 6),
        ("eplb", "", "slot_balance", 2 / 9),
        ("llm_sql", "table.csv", "hit_rate", 11 / 27),
    ],
)
def test_a_users_own_data_is_scored_and_has_no_record(bench, folder, name, file, metric, value):
    task = on(bench, name, folder / file)
    metrics = task.run(task.seed).metrics
    assert metrics[metric] == pytest.approx(value)
    assert re.fullmatch("own data [0-9a-f]{8}", metrics["workload"]) and task.task.record is None


def test_the_next_window_of_load_cannot_be_read(bench, folder, landlock):
    task = on(bench, "eplb", folder, f"sandbox.read=[{folder}]")
    assert task.run(f"open({str(folder / 'cost.csv')!r})\n{task.seed}").score
    for path in (task.params["data"], str(folder / "expert-load.json")):
        assert "PermissionError" in task.run(f"open({path!r})\n{task.seed}").feedback
    assert np.load(task.params["data"]).tolist() == [[[400, 200, 100, 100]], [[50, 50, 50, 450]]]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: re.sub(",(?! )", ";", text),
        lambda text: re.sub(",(?! )", "\t", text),
        lambda text: text.replace("\n", ",\n"),
        lambda text: "Exported today,,\n\n" + text.replace("\n", "\n,,\n"),
    ],
)
def test_a_table_may_be_saved_in_other_ways(folder, saved):
    def read():
        return instance("cloudcast", folder), instance("llm_sql", folder / "table.csv")

    clean = read()
    for path in folder.glob("*.csv"):
        path.write_text(saved(path.read_text("utf-8")), "utf-8")
    assert read() == clean


def test_letter_case_makes_no_difference(folder):
    clean = instance("cloudcast", folder)
    (folder / "cost.csv").rename(folder / "COST.CSV").write_text(FILES["cost.csv"].upper())
    assert instance("cloudcast", folder) == clean


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "message"),
    [
        ("cloudcast", "cost.csv", "0.09", '"0,09"', "Line 2 of .*cost.csv has '0,09' for an amount"),
        ("cloudcast", "cost.csv", "0.09", "nan", "has 'nan' for an amount"),
        ("cloudcast", "cost.csv", "0.12", "0.12,9", "Line 3 of .* has 4 cells"),
        ("cloudcast", "cost.csv", "gcp:b,aws:a", "aws:a,gcp:b", "gives another cost"),
        ("cloudcast", "cost.csv", "gcp:b,aws:a", "gcp:b,aws:c", "no price from gcp:b to aws:a"),
        ("cloudcast", "throughput.csv", "_sent", "", "no column 'throughput_sent'"),
        ("cloudcast", "throughput.csv", "2e9", "0", "no links lead from aws:a to gcp:b"),
        ("cloudcast", "inter_agz.json", "gcp:b", "gcp:z", "names 'gcp:z'"),
        ("cloudcast", "inter_agz.json", "100", "-1", "wrong at data_vol"),
        ("cloudcast", "inter_gaz2.json", "egress", "egres", "wrong at egres_limit"),
        ("txn_scheduling", "workloads.py", "w-1", "x-1", "a is 'x-1'"),
        ("txn_scheduling", "workloads.py", "_3 = ", "_3 = exit() or ", "no string to WORKLOAD_3"),
        ("eplb", "expert-load.json", "]}]}", "", "does not hold JSON"),
        ("eplb", "expert-load.json", ", 9]", "]", "differ in their numbers"),
        ("eplb", "expert-load.json", "9", "NaN", "counts of tokens"),
    ],
)
def test_a_broken_file_is_named_with_the_cause(folder, name, file, old, new, message):
    (folder / file).write_text(FILES[file].replace(old, new))
    with pytest.raises(UserError, match=message):
        instance(name, folder)


def test_a_missing_scenario_is_not_skipped(folder):
    (folder / "intra_gcp.json").unlink()
    with pytest.raises(UserError, match=r"no intra_gcp\.json in .* hf download f20180301/adrs-data cloudcast/"):
        instance("cloudcast", folder)


@pytest.mark.parametrize("name", DEFAULTS)
def test_missing_data_gives_its_command_and_only_the_published_source_connects(folder, monkeypatch, name):
    asked = []

    def offline(*arguments, **_):
        asked.append(arguments)
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    monkeypatch.setattr(urllib.request, "urlopen", offline)
    generated = instance(name, "generated")
    with pytest.raises(UserError, match=r"get the data with: (hf download|curl) .*nowhere"):
        instance(name, folder / "nowhere")
    assert not asked and (generated.workload, generated.record) == ("generated", None)
    with pytest.raises(UserError, match=r"Cannot get .*ConnectionError.*(hf download|curl) "):
        instance(name, "published")


@pytest.mark.parametrize("name", ["cloudcast", "txn_scheduling"])
def test_the_published_data_has_its_record(folder, monkeypatch, name):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda _, file, **__: folder / file.rpartition("/")[2])
    monkeypatch.setattr(urllib.request, "urlopen", lambda *_, **__: io.BytesIO(FILES["workloads.py"].encode()))
    published = instance(name, "published")
    assert published.workload == "published" and published.record
    assert published.params["data"] == instance(name, folder).params["data"]
