import workload


def measure(system, rng):
    return workload.measure(system, rng, bits=18, lengths=(300, 800, 4_200))
