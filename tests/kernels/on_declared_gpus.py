"""Prints when and where each kernel was timed, on a Ray with two declared GPUs. The stages are stand-ins."""

import asyncio
import functools
import json
from unittest import mock

import ray

from discover.engine.cluster import cluster
from discover.engine.kernels import KernelEvaluations
from discover.task import Evaluator

STAGES = """
import base64, json, os, pathlib, time
from discover.records import Evaluation, Status

def evaluate(path, **spec):
    folder, gpu, started = pathlib.Path(path).parent, os.environ.get("CUDA_VISIBLE_DEVICES"), time.time()
    answer = {"capability": 90, "recipes": [{"name": "one"}], "library": gpu or "no GPU", "resources": ""}
    if json.loads((folder / "order.json").read_text())["stage"] != "measure":
        return Evaluation(Status.OK, 0, answer=json.dumps(answer))
    time.sleep(0.3)
    span = {"gpu": gpu, "from": started, "to": time.time(), "built_with": next(folder.glob("*.b64")).read_text()}
    metrics = {"device": "G", "time_us": 1, "eager_us": 1, "spread": 0}
    return Evaluation(Status.OK, 0, metrics, {"span": json.dumps(span)})
"""


async def spans(joined):
    evaluator = Evaluator(__file__, STAGES, 60, gpus=1, params={"device": "cuda", "problem": ""}, staged=True)
    evaluations = KernelEvaluations(evaluator, "program.py", joined)
    await evaluations.gaps()
    results = await asyncio.gather(*(evaluations.evaluate({"program.py": "cpp_extension"}) for _ in range(12)))
    return [json.loads(result.artifacts["span"]) for result in results]


with mock.patch("ray.init", functools.partial(ray.init, num_cpus=4, num_gpus=2)), cluster(None) as joined:
    print(json.dumps(asyncio.run(spans(joined))))
