import workload


def measure(system, rng):
    return workload.measure(system, rng, per_second=70, prompt=5.2, output=3.7)
