"""Headless Chromium clicks through the dashboards that the real commands serve."""

import contextlib
import json
import shutil
import threading

import psutil
import pytest
from dashboard.shows import MARKUP, command, family, showing
from playwright.sync_api import expect, sync_playwright

from discover.store.events import Steered
from support.runs import Run, alive, eventually, need_tools
from support.server import assign

pytestmark = pytest.mark.slow
VIEWS = ("Islands", "MAP-Elites", "Pareto", "Events", "Calls", "Cost", "Failures", "Lineage")
TOY = ("run", "seed.py", "evaluator.py", "-o", "out", "wandb.mode=disabled", "monitor.enabled=true", "monitor.port=0")


@pytest.fixture(scope="module")
def browser():
    need_tools("chromium")
    expect.set_options(timeout=60_000)
    no_names = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"  # so it cannot call its maker
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[no_names])


@pytest.fixture
def page(browser):
    """It bypasses no policy, and fails on any script error or any request that leaves loopback."""
    with browser.new_context(viewport={"width": 1500, "height": 900}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or sent.url[:5] == "data:" or faults.append(sent))
        yield page
    assert not faults


def tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()
    expect(page.get_by_role("tab", name=name, exact=True)).to_have_attribute("aria-selected", "true")


def until(action, locator, text):
    """Plotly redraws in its own time, and drops a click or a hover that comes meanwhile."""
    for _ in range(20):
        action(force=True)  # a sheet lies over its marks, which takes the pointer
        with contextlib.suppress(AssertionError):
            return expect(locator).to_contain_text(text, timeout=3000)
    return expect(locator).to_contain_text(text)


def test_a_finished_run(page, tmp_path):
    family(tmp_path / "sweep/a", "size")
    family(tmp_path / "sweep/b", "other")
    with command("view", tmp_path / "sweep", "--port", "0") as (_, client):
        page.goto(client.url)
        title, view, part = page.locator("#program-title"), page.locator("#view"), page.locator("#part")
        dots = page.locator("#progress .scatterlayer .trace").first.locator(".point")
        expect(page.locator("#status")).to_have_text("stopped: iterations")
        expect(page.locator("#progress .legendtext")).to_have_text(["best so far", "record: size 6", "strategy"])
        expect(title).to_have_text("Program #4")
        until(dots.nth(2).click, title, "Program #1")
        for name, text in (("Code", "x = 1"), ("Diff", "-x = 0+x = 1"), ("Prompt", "Asked size"), ("Result", "speed1")):
            tab(page, name)
            expect(part).to_contain_text(text)
        page.get_by_role("button", name="tune 1").click()
        expect(dots).to_have_count(4)
        texts = (
            "Migrations: 1",
            "among 4 scored",
            "these two: 2",
            "strategy 1",
            "size 1",
            "$1.00",
            "Error #",
            "descent",
        )
        for name, text in zip(VIEWS, texts, strict=True):
            tab(page, name)
            expect(view).to_contain_text(text)
        tab(page, "Failures")
        view.get_by_role("button", name="#3").click()
        expect(part).to_contain_text("Error 12")
        tab(page, "Events")
        view.locator("summary").click()
        expect(view).to_contain_text("the code")
        expect(page.locator("#feedback")).to_be_hidden()
        page.get_by_label("Run", exact=True).select_option("b")
        expect(page.locator("#task")).to_have_text("other")
        expect(page.locator("#banner")).to_be_hidden()


def test_dragging_zooms_in(page, tmp_path):
    with showing(family(tmp_path)) as client:
        page.goto(client.url)
        expect(page.locator("#view")).to_contain_text("descent")
        box = page.locator("#progress .nsewdrag").first.bounding_box()
        dots = page.locator("#progress .scatterlayer .trace").first.locator(".point")
        page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + box["height"] / 2)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] - 2, box["y"] + box["height"] / 2, steps=5)
        with page.expect_response(lambda reply: 'x_range":[' in (reply.request.post_data or "")) as zoomed:
            page.mouse.up()
        assert zoomed.value.json()["scored"]["id"] == [4, 5]
        page.get_by_label("Horizontal axis").select_option("seconds")
        expect(dots).to_have_count(5)


def test_markup_stays_text_even_without_the_policy(browser, tmp_path):
    with showing(family(tmp_path, MARKUP)) as client, browser.new_context(bypass_csp=True) as context:
        (page := context.new_page()).goto(client.url)
        planted = page.locator("body script, body a, img[src=x]")
        for name in (*VIEWS, "Code", "Diff", "Prompt", "Result"):
            tab(page, name)
            panel = page.locator("#view" if name in VIEWS else "#part")
            if name in ("Events", "Calls"):
                panel.locator("summary").click()
            expect(panel).to_contain_text({"Islands": "Migrations", "Lineage": "descent"}.get(name, MARKUP))
            if name in ("MAP-Elites", "Pareto"):
                expect(panel.locator(".xtitle")).to_have_text("complexity" if name == "MAP-Elites" else MARKUP)
            assert not planted.count(), name
        dot = page.locator("#progress .scatterlayer .trace").first.locator(".point").nth(2)
        until(dot.hover, page.locator("#progress .hovertext"), MARKUP)
        assert not planted.count() and page.evaluate("window.ran") is None


def test_another_page_can_neither_read_nor_steer(page, tmp_path, server):
    with showing(family(tmp_path)) as client:
        page.goto(server.root)  # any page on another port
        attempt = """([url, token]) => Promise.all([
            fetch(url, {method: "POST", body: "{}", headers: {Authorization: `Bearer ${token}`}}).then(() => "read", () => "no"),
            fetch(url, {method: "POST", body: "{}", mode: "no-cors"}).then(() => "sent", () => "no")])"""  # noqa: E501
        assert page.evaluate(attempt, [f"http://127.0.0.1:{client.port}/api/0/state", client.token]) == ["no", "no"]
        page.goto(client.url.partition("#")[0])
        expect(page.locator("#banner")).to_contain_text("with its token")


def test_a_live_run(page, toy, server):
    go = threading.Event()
    server.script = [assign(f"50  # {MARKUP}"), lambda call: go.wait(120) and "No idea.", "It guesses 50."]
    server.default = "No idea."
    with command(*TOY, "-s", "topk", "-m", "toy", "--api-base", server.url, "-i", "3", "in_flight=1") as (run, client):
        page.goto(client.url)
        expect(page.locator("#program-title")).to_have_text("Program #1")
        expect(page.locator("#status")).to_have_text("live")
        tab(page, "Code")
        expect(page.locator("#part")).to_contain_text(MARKUP)
        tab(page, "Summary")
        assert eventually(lambda: len(server.calls) == 2)
        page.get_by_role("button", name="Write a summary").click()
        expect(page.locator("#part")).to_contain_text("It guesses 50.")
        page.get_by_label("Feedback").fill("Try primes.")
        page.get_by_role("button", name="Send").click()
        expect(page.locator("#feedback-state")).to_have_text("In every prompt for a program: Try primes.")
        go.set()
        expect(page.locator("#banner")).to_contain_text("discover view")
        expect(page.locator("#status")).to_have_text("stopped: iterations")
        assert run.wait() == 0 and page.evaluate("window.ran") is None
    done = Run(toy / "out")
    assert [call.prompt.endswith("Try primes.") for call in server.calls] == [False, False, False, True]
    assert [event.text for event in done.events if isinstance(event, Steered)] == ["Try primes."]
    assert done.summary["model_calls"] == 4 and not done.files_holding(client.token)

    server.default = "It guesses 1."
    with command("view", "out", "--port", "0", "-m", "toy", "--api-base", server.url) as (_, client):
        page.goto(client.url)
        page.get_by_label("Go to program").fill("3")
        page.keyboard.press("Enter")
        expect(page.locator("#program-title")).to_have_text("Program #3")
        tab(page, "Prompt")
        expect(page.locator("#part")).to_contain_text("Try primes.")
        page.locator("#program-facts").get_by_role("button", name="#1").click()
        page.locator("#program-facts").get_by_role("button", name="#0").click()
        expect(page.locator("#program-title")).to_have_text("Program #0")
        tab(page, "Summary")
        page.get_by_role("button", name="Write a summary").click()
        expect(page.locator("#part")).to_contain_text("It guesses 1.")
    assert json.loads((toy / "out/summary.json").read_text())["model_calls"] == 5


def test_a_benchmarks_picture_and_the_end_of_a_killed_run(page, toy):
    words = ("+bench=circle_packing", "llm.model=none", "budget.seconds=120", "in_flight=1", *TOY[5:])
    with command(*words) as (run, client):
        page.goto(client.url)
        expect(page.locator("#part img")).to_have_js_property("naturalWidth", 650)
        ours = [
            child
            for child in psutil.Process(run.pid).children(True)
            if "discover.dashboard" in " ".join(child.cmdline())
        ]
        run.kill()
        assert len(ours) == 2 and eventually(lambda: not any(alive(child.pid) for child in ours))
        expect(page.locator("#status")).not_to_have_text("live")
