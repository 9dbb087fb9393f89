"""A kernel's evaluation as Ray tasks: its builds on CPUs, and its timing on a GPU that it has to itself."""

from dataclasses import replace

from discover.engine.cluster import Cluster
from discover.engine.evaluations import Evaluations
from discover.kernels.pipeline import Pipeline
from discover.records import Evaluation, Files
from discover.task import Evaluator


class KernelEvaluations(Evaluations):
    def __init__(self, evaluator: Evaluator, entry: str, cluster: Cluster) -> None:
        super().__init__(evaluator, entry, cluster)
        self._builders = Evaluations(replace(evaluator, gpus=0, repeats=1), entry, cluster)  # no GPU is in their sight
        self._pipeline = Pipeline(super().evaluate, self._builders.evaluate, evaluator)

    async def gaps(self) -> tuple[str, ...]:
        gaps = await super().gaps()
        await self._pipeline.start()
        return gaps

    def recall(self, best: Evaluation) -> None:
        self._pipeline.recall(best)

    async def evaluate(self, files: Files, limit: float | None = None) -> Evaluation:
        return await self._pipeline.evaluate(files, limit)

    def close(self) -> None:
        super().close()
        self._builders.close()
