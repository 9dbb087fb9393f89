"""A synthesis in the dashboard, the curve, W&B's rows and a comparison. The model is scripted."""

import asyncio
import math

import pytest
from synthesize.test_with_tests import finding, version

from discover import compare
from discover.dashboard import details
from discover.dashboard.query import Query
from discover.dashboard.viewed import Viewed
from discover.report import plots, tracking
from discover.store.folder import RunFolder
from support.crossing import agreed, cut, views

pytestmark = pytest.mark.slow


def test_a_withdrawn_best_leaves_every_view_and_a_person_can_steer(
    doubling, roles, server, synthesize, resume, tmp_path, monkeypatch
):
    out, drawn = tmp_path / "out", []
    monkeypatch.setattr(plots, "_save", lambda figure, _: drawn.append(list(figure.axes[0].lines[0].get_ydata())))
    default = server.default

    def answer(call):
        return "It doubles." if "You are the" not in call.body["messages"][-1]["content"] else default(call)

    async def intervene():
        await (run := Viewed(RunFolder(out))).follow(None)
        run.steer("Mind the sign.")
        await run.summarise(run.index.tally.best.id)

    server.default = answer
    roles.critic.append(lambda call: asyncio.run(intervene()) or "Go on.")
    roles.coder += [version("abs(2 * n)", rank="3"), version("abs(2 * n)", rank="9"), version(rank="2")]
    roles.auditor += ["NO CHEAT", finding()]
    synthesize("-i", "2", code=1)

    run, shown, comparison = agreed(out), views(out), compare(out)
    cheat = run.programs[0].id
    assert shown["progress"]["best"]["score"] == [3, None] and cheat in shown["progress"]["failed"]["id"]
    assert shown["grid"]["total"] == 0 and "audit" in dict(shown["notes"]["topics"])
    assert drawn[-1][0] == 3 and math.isnan(drawn[-1][-1])
    assert "without a valid program" in str(comparison) and "an audit later withdrew" in str(comparison)
    assert comparison.figure().axes
    asyncio.run((viewed := Viewed(RunFolder(out))).follow(None))
    opened = details.program(viewed, Query(id=cheat))
    assert opened["evaluation"].score is None and "ignores the sign" in opened["evaluation"].feedback
    assert opened["summary"].text == "It doubles."
    assert math.isnan(tracking._row(viewed.index.tally.now, priced=True, scored=True)["best_score"])
    assert ["Mind the sign." in prompt for prompt in roles.prompts("coder")] == [False, True]

    cut(out, lambda event: event["event"] == "audit")
    resume("iterations=3")
    assert agreed(out).summary["best_score"] == 2 and views(out)["progress"]["best"]["score"] == [3, None, 2]
