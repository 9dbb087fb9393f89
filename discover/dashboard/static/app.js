// Asks for the run's state every second, and draws again when that or a choice has changed.

import { showFeedback } from "./feedback.js";
import { calls, cost, failures, notes } from "./ledger.js";
import { $, ask, changed, choose, count, fill, h, number, page, send, tabs } from "./page.js";
import { discard, originColour } from "./plot.js";
import { front, grid, islands, lineage } from "./population.js";
import { showProgram } from "./program.js";
import { showProgress } from "./progress.js";

const VIEWS = { Lineage: lineage, Islands: islands, "MAP-Elites": grid, Pareto: front, Events: notes, Calls: calls, Cost: cost, Failures: failures };
const POLL_MS = 1000;
let view = "Lineage", updateView, furnished = "", drawn = null, isStale = true, wake = () => {};

function duration(seconds) {
  if (seconds < 120) return `${seconds.toFixed(0)} s`;
  return seconds < 7200 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function status({ read, live, stop_reason }) {
  if (read < 1) return `reading the journal: ${Math.floor(100 * read)}%`;
  return live ? "live" : stop_reason ? `stopped: ${stop_reason}` : "not running";
}

function showHeader(state) {
  const { now, record, held_out, models } = state;
  document.title = `${state.task} · discover`;
  fill($("task"), state.task);
  fill($("setup"), [state.search, models.join(", ") || "no model", state.workload].filter(Boolean).join(" · "));
  fill($("status"), status(state));
  $("status").classList.toggle("live", state.live);
  const totals = [
    ["Best score", number(now.best_score)],
    held_out && ["Held out", number(held_out.evaluation.score ?? held_out.evaluation.status)],
    ["Seed", number(state.seed_score)],
    record && ["Record", number(record.score)],
    ["Iterations", count(now.iterations)],
    ["Programs", count(state.programs)],
    state.calls > 0 && ["Cost", state.cost],
    ["Time", duration(now.seconds)],
  ];
  fill($("totals"), totals.filter(Boolean).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

function showFilters({ origins, islands }) {
  const chip = ([name, programs]) => {
    const dot = h("span", {}, "● "), isHidden = page.hidden.includes(name);
    dot.style.color = originColour(name);
    return h("button.chip", { value: name, ariaPressed: !isHidden }, dot, name, h("span.muted", {}, ` ${count(programs)}`));
  };
  fill($("origins"), origins.map(chip));
  fill($("island"), h("option", { value: "" }, "all islands"), islands.map((value) => h("option", { value }, `island ${value}`)));
  Object.assign($("island"), { value: page.island ?? "", hidden: islands.length < 2 });
}

function showView() {
  const key = JSON.stringify([page.run, view, page.state.measures]);
  tabs($("views"), Object.keys(VIEWS), view, (name) => ((view = name), changed()));
  if (key !== furnished) {
    discard($("view"));
    $("view").replaceChildren();
    [updateView, furnished] = [VIEWS[view]($("view")), key];
  }
  return updateView();
}

async function refresh() {
  const run = page.run, state = await ask("state");
  if (run !== page.run) return;
  page.state = state;
  warn(state.damage && `${state.damage} What comes before is shown.`);
  showHeader(state);
  showFeedback();
  if (!isStale && drawn === state.version) return;
  const wasAsked = isStale;
  [isStale, drawn] = [false, state.read < 1 ? null : state.version];
  showFilters(state);
  if (state.read < 1 && !wasAsked) return showProgress(); // reading comes first
  await Promise.all([showProgress(), showProgram()]);
  await showView();
}

function warn(text) {
  Object.assign($("banner"), { textContent: text, hidden: !text });
}

function report(error) {
  const isGone = error instanceof TypeError && /fetch|load failed/i.test(error.message);
  const again = page.state ? ` To go on browsing: discover view ${page.state.path}` : "";
  warn(isGone ? `This dashboard has closed.${again}` : error.message);
  if (isGone && page.state?.live) Object.assign($("status"), { textContent: "disconnected", className: "badge" });
  isStale = true;
}

addEventListener("choice", () => ((isStale = true), wake()));
$("axis").onchange = ({ target }) => ((page.axis = target.value), changed());
$("island").onchange = ({ target }) => ((page.island = target.value === "" ? null : Number(target.value)), changed());
$("goto").onchange = ({ target }) => Number.isSafeInteger(target.valueAsNumber) && choose(target.valueAsNumber);
$("follow").onclick = () => choose(null);
$("runs").onchange = ({ target }) => (Object.assign(page, { run: Number(target.value), id: null, island: null, hidden: [] }), changed());
$("origins").onclick = ({ target }) => {
  const name = target.closest("button")?.value;
  page.hidden = page.hidden.includes(name) ? page.hidden.filter((other) => other !== name) : [...page.hidden, name ?? []].flat();
  changed();
};

send("runs").then((response) => response.json()).then((names) => {
  fill($("runs"), names.map((name, value) => h("option", { value }, name)));
  $("runs").hidden = names.length < 2;
}, report);

for (;;) {
  const began = performance.now();
  const isWell = await refresh().then(() => true, report);
  // A slow drawing is repeated less often, so that the page stays usable.
  const pause = Math.max(POLL_MS, Math.min(2 * (performance.now() - began), 2 * POLL_MS));
  if (!(isWell && isStale)) await new Promise((resume) => setTimeout((wake = resume), pause));
}
