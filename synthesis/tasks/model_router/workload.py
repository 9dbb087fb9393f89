"""A simulation: no model is called, and the qualities are made up."""


def deployment(rng, size):
    contexts = [4_000, 8_000, 32_000]
    return [
        {"name": f"m{rng.getrandbits(24):x}", "price": 0.004 * 2**i, "context": rng.choice(contexts), "local": i < 2}
        for i in range(size)
    ]


def simulate(system, rng, count, topics=4, size=5, delay=20):
    models, names = deployment(rng, size), [f"t{rng.getrandbits(24):x}" for _ in range(topics)]
    router = system.load("router").Router(rng.sample(models, size))
    route, feedback = router.route, router.feedback
    skill, due, total = {}, {}, 0.0
    for id in range(count):
        if id % (count // 2) == 0:  # the models change halfway. Each is as good overall, but at other topics.
            levels = [0.3 + 0.5 * step / (topics - 1) for step in range(topics)]
            skill = {model["name"]: dict(zip(names, rng.sample(levels, topics), strict=True)) for model in models}
        for answered, quality in due.pop(id, []):
            feedback(answered, quality)
        tokens, topic, private = int(rng.lognormvariate(7, 0.9)) + 1, rng.choice(names), rng.random() < 0.15
        down = [model["name"] for model in models if rng.random() < 0.03]
        able = {
            model["name"]: model
            for model in models
            if model["name"] not in down and tokens <= model["context"] and (model["local"] or not private)
        }
        luck, wait = rng.uniform(-0.2, 0.2), rng.randint(1, delay)
        choice = route({"id": id, "topic": topic, "tokens": tokens, "private": private, "down": down})
        assert choice in (list(able) or [None]), f"request {id} went to {choice!r}, and could go to {list(able)}"
        if able:
            quality = skill[choice][topic] + luck
            total += quality - able[choice]["price"] * tokens / 1000
            due.setdefault(id + wait, []).append((id, quality))
    return total / count


def measure(system, rng, **shape):
    return sum(simulate(system, rng, 1_500, **shape) for _ in range(3)) / 3
