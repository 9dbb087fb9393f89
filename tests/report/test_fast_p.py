from discover.records import Evaluation, Program, Status
from discover.report.fast_p import best_written


def program(id, score, origin, *parents, **more):
    return Program(id, {}, Evaluation(Status.OK if score else Status.ERROR, score), origin, parents, **more)


def test_only_what_comes_from_a_model_counts():
    tuned_seed = [program(0, 1.0, "seed"), program(1, 1.1, "tune", 0), program(2, 9.0, "mutate", 1)]
    failed = [*tuned_seed, program(3, None, "diff", 1, model="m")]
    assert best_written(tuned_seed) is None and best_written(failed) is None
    written = [*failed, program(4, 0.5, "diff", 1, model="m")]
    assert best_written(written) == 0.5
    assert best_written([*written, program(5, 0.9, "tune", 4, lucky=True), program(6, 0.7, "tune", 5)]) == 0.7
