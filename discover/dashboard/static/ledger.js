// The views that are lists: notes, calls that wrote no program, costs and failures.

import { ask, changed, count, empty, exchange, fill, h, link, number, page, table } from "./page.js";
import { across, axis, canvas, colour, draw } from "./plot.js";

export const notes = (panel) => list(panel, "notes", (event) => h("pre", {}, event.text || event.test || "There is no more to it."), "Changes of strategy, new islands, ideas and feedback appear here. There are none.");
export const calls = (panel) => list(panel, "questions", exchange, "Model calls that write no program appear here. There are none.");

function list(panel, view, unfold, nothing) {
  const choice = { topic: "", skip: 0 }, [bar, body] = [h("div.bar", {}), h("div", {})];
  const set = (values) => () => (Object.assign(choice, values), body.replaceChildren(), changed());
  panel.append(bar, body);
  const row = ({ x, place, topic, title }) => {
    const head = h("summary", {}, h("span.muted", {}, `${page.axis} ${number(x)}`), h("span.badge", {}, topic), title), rest = h("div", {});
    const load = () => ask("event", { place }).then((event) => fill(rest, unfold(event)), (error) => fill(rest, error.message));
    return h("details", { id: `event-${place}`, ontoggle: load }, head, rest);
  };
  return async () => {
    const { topics, items, total, page: size } = await ask(view, choice), { skip } = choice;
    const chip = (topic, text) => h("button", { ariaPressed: topic === choice.topic, onclick: set({ topic, skip: 0 }) }, text);
    const turn = (text, to) => h("button", { disabled: to < 0 || to >= total, value: to, onclick: set({ skip: to }) }, text);
    const pages = total > size && [h("span.gap", {}), turn("Newer", skip - size), turn("Older", skip + size)];
    fill(bar, total > 0 && [chip("", "all"), topics.map(([topic, n]) => chip(topic, `${topic} ${count(n)}`)), pages]);
    if (!body.querySelector("details[open]")) fill(body, total ? items.map(row) : empty(nothing)); // else it is being read
  };
}

export function cost(panel) {
  const [plot, tables] = [canvas(), h("div.scroll", {})], pair = h("div.pair", {}, plot, tables);
  const nothing = empty("This run has called no model.");
  panel.append(pair, nothing);
  return async () => {
    const { models, purposes, curve } = await ask("spending");
    [pair.hidden, nothing.hidden] = [!models.length, models.length > 0];
    if (!models.length) return;
    const ledger = (name, accounts) =>
      table([name, "calls", "tokens in", "cached", "out", "cost"], accounts.map((a) => [a.name, a.calls, a.input_tokens, a.cached_tokens, a.output_tokens, a.cost]));
    fill(tables, h("h3", {}, "By model"), ledger("model", models), h("h3", {}, "By purpose"), ledger("purpose", purposes));
    const line = { ...curve, mode: "lines", fill: "tozeroy", fillcolor: "#e7f0f9", line: { color: colour(0) } };
    await draw(plot, [line], { xaxis: across(), yaxis: axis("dollars spent", { rangemode: "tozero" }) });
  };
}

export function failures(panel) {
  const [plot, origins, causes] = [canvas(), h("div", {}), h("div.scroll", {})];
  panel.append(h("div.pair", {}, h("div.scroll", {}, plot, origins), causes));
  return async () => {
    const data = await ask("spending"), [y, x] = [0, 1].map((i) => data.outcomes.map((pair) => pair[i]));
    fill(origins, table(["origin", "programs", "no score", "new bests"], data.origins));
    const rows = data.causes.map(([status, cause, n, id]) => [[h("span.bad", {}, status), " ", cause], n, link(id)]);
    fill(causes, rows.length ? table(["commonest causes", "count", "latest"], rows) : empty("Nothing has failed."));
    const bars = { type: "bar", orientation: "h", x, y, text: x.map(count), textposition: "outside", cliponaxis: false, hoverinfo: "skip" };
    const marker = { color: y.map((status) => (status === "ok" ? colour(0) : "#d9958e")) };
    await draw(plot, [{ ...bars, marker }], { xaxis: { visible: false }, yaxis: { autorange: "reversed", automargin: true, ticksuffix: " " }, margin: { l: 8, r: 56, t: 4, b: 8 } });
  };
}
