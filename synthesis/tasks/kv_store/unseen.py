import workload


def measure(system, rng):
    mix = {"get": 44, "put": 44, "delete": 8, "scan": 3.8, "sync": 0.2}
    return workload.measure(system, rng, mix=mix, skew=0.6, name="{:x}/order")
