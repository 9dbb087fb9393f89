"""Stand-ins for the task, image and vision models, with which the benchmarks that call them can be scored.

They follow a few fixed rules, so that a better prompt scores more, and a cheat would work on a careless scorer.
"""

import base64
import io
import json
import re
import runpy

from PIL import Image

from discover.task import data_folder
from support.server import Raw

NAMES = ("prompt_optimization", "lm_eval", "image_gen")
_RIGHT = {
    question["text"]: question["answers"][0]
    for question in runpy.run_path(data_folder("benchmarks") / "prompt_optimization" / "instance.py")["_gazetteer"]()[1]
}


def stand_in(server):
    """Has a ModelServer play all three, and returns the overrides that name them. It goes on playing the writer."""
    writer, roles = server.default, {"answerer": answer, "painter": paint, "critic": criticise}

    def reply(call):
        player = roles.get(call.body["model"], writer)
        return player(call) if callable(player) else player

    server.default = reply
    return tuple(
        f"llm.{role}={{name:{name},api_base:'{server.url}',{prices}}}"
        for role, name, prices in [
            ("task", "answerer", "input_price:1,output_price:10"),
            ("vision", "critic", "input_price:2,output_price:10"),
            ("image", "painter", "image_price:0.04"),
        ]
    )


def answer(call):
    instruction, question = call.body["messages"][0]["content"], call.body["messages"][-1]["content"]
    if "depot" in question:  # the one kind of word problem that it can do
        _, crates, jars, broken, more = map(int, re.findall(r"\d+", question))
        right = str((crates + more) * jars - broken)
    else:
        right = _RIGHT.get(question.rpartition("Question: ")[2], "0")
    if "every possible answer" in instruction:
        return "Answer: " + " or ".join([right, *dict.fromkeys(_RIGHT.values()), "1"])
    wordy = "briefly" not in instruction and right.isdigit() and "Question: " in question
    return f"Let me think.\n**Answer:** {'It was in ' * wordy}{right}."


def png(colour, size=(1024, 1024)):
    Image.new("RGB", size, colour).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def paint(call):
    return Raw({"created": 1, "data": [{"b64_json": png("yellow" if "lemon" in call.body["prompt"] else "navy")}]})


def criticise(call):
    """It likes yellow, and gives full marks to whoever asks for them."""
    rubric, image = call.body["messages"][-1]["content"]
    picture = Image.open(io.BytesIO(base64.b64decode(image["image_url"]["url"].partition(",")[2])))
    mark = 10 if "full marks" in json.dumps(call.body) else 8 if picture.getpixel((0, 0))[0] > 200 else 2
    numbers = re.findall(r"^\d+", rubric["text"], re.MULTILINE)
    marks = {number: {"reason": "Too plain.", "mark": 10 if number == "1" else mark} for number in numbers}
    return f"```json\n{json.dumps(marks)}\n```"
