import workload


def measure(system, rng):
    return workload.measure(system, rng, topics=5, size=4, delay=35)
