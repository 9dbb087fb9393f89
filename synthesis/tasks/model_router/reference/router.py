"""Takes the cheapest model that may serve the request, and learns nothing."""


class Router:
    def __init__(self, models):
        self._models = sorted(models, key=lambda model: model["price"])

    def route(self, request):
        for model in self._models:
            fits = model["name"] not in request["down"] and request["tokens"] <= model["context"]
            if fits and (model["local"] or not request["private"]):
                return model["name"]
        return None

    def feedback(self, id, quality):
        pass
