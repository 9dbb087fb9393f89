// The plots' common look. Plotly reads some HTML in its labels, so a run's text goes through `plain`.

import { choose, h, number, page } from "./page.js";

export const INK = "#1b2430", MUTED = "#647082", ACCENT = "#b3541e";
export const SCALE = [[0, "#e3eef7"], [0.4, "#93c4de"], [0.75, "#3b8bc2"], [1, "#0b3a75"]];
const COLOURS = ["#3b82c4", "#e8963a", "#2fa37c", "#c9609c", "#8468c9", "#56b4c9", "#a3923a", "#d1594f"];
const USUAL = { seed: INK, carried: INK, tune: COLOURS[0], mutate: COLOURS[1], crossover: COLOURS[2], diff: COLOURS[3], rewrite: COLOURS[4], merge: COLOURS[5] };
const AXES = { iteration: "iteration", program: "programs so far", seconds: "seconds of search", dollars: "dollars spent" };

export const colour = (index) => COLOURS[index % COLOURS.length];
export const plain = (text) => String(text).replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);
export const across = () => axis(AXES[page.axis]);
export const canvas = () => h("div.plot", {});

export function originColour(name) {
  if (Object.hasOwn(USUAL, name)) return USUAL[name];
  const others = page.state.origins.map(([origin]) => origin).filter((origin) => !Object.hasOwn(USUAL, origin));
  return colour(COLOURS.length - 1 - (Math.max(others.indexOf(name), 0) % COLOURS.length));
}

export function axis(title, more = {}) {
  const text = { text: plain(title), standoff: 8 };
  return { title: text, gridcolor: "#edf0f4", linecolor: "#c5cdd8", zeroline: false, automargin: true, ...more };
}

export const tips = ({ id, origin, score, status }) =>
  id.map((id, i) => `#${id} · ${plain(origin[i])}<br>${score[i] === null ? status[i] : number(score[i])}`);

// A trace of programs, each of which can be clicked.
export function dots(points, more = {}) {
  const { x, y = points.score, id } = points;
  return { x, y, customdata: id, hovertext: tips(points), hoverinfo: "text", mode: "markers", showlegend: false, ...more };
}

export const ring = { size: 15, symbol: "circle-open", color: ACCENT, line: { width: 2 } };
export const colourBar = { title: { text: "score", side: "right" }, thickness: 10, outlinewidth: 0 };

// One trace of separate lines, each a list of [x, y].
export function strokes(lines, line) {
  const [x, y] = [0, 1].map((i) => lines.flatMap((ends) => [...ends.map((end) => end[i]), null]));
  return { x, y, line, mode: "lines", hoverinfo: "skip", showlegend: false };
}

const resizing = new ResizeObserver((entries) => {
  for (const { target } of entries) if (target.offsetHeight && target.layout) Plotly.Plots.resize(target);
});

export function discard(parent) {
  for (const element of parent.querySelectorAll(".js-plotly-plot")) {
    resizing.unobserve(element);
    Plotly.purge(element);
  }
}

let loading;
const plotly = () =>
  (loading ??= new Promise((onload, fail) => {
    const onerror = () => ((loading = null), fail(new Error("Plotly's script did not load.")));
    document.head.append(h("script", { src: "plotly.js", onload, onerror }));
  }));

// Plotly takes a second or two to load. Until then, the dots and the curve are painted without it.
export async function sketch(element, { x, score, origin }, curve) {
  if (loading) return;
  const { clientWidth: width, clientHeight: height } = element;
  const paper = h("canvas.sketch", { width, height }), pen = paper.getContext("2d");
  const scale = (values, from, to) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return (value) => from + ((to - from) * (value - low)) / (high - low || 1);
  };
  const [left, top] = [scale([...x, ...curve.x], 0.1 * width, 0.94 * width), scale(score, 0.75 * height, 0.15 * height)];
  x.forEach((_, i) => Object.assign(pen, { fillStyle: originColour(origin[i]) }).fillRect(left(x[i]) - 2, top(score[i]) - 2, 4, 4));
  curve.x.forEach((x, i) => [curve.y[Math.max(i - 1, 0)], curve.y[i]].forEach((y) => pen.lineTo(left(x), top(y))));
  pen.stroke();
  element.replaceChildren(paper);
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted, 50)));
}

export async function draw(element, traces, layout) {
  await plotly();
  if (!element.isConnected) return; // the viewer has moved on
  const isNew = !element.layout;
  if (isNew) element.replaceChildren();
  const look = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: MUTED },
    margin: { l: 56, r: 12, t: 22, b: 40 },
    hovermode: "closest",
    hoverlabel: { bgcolor: "white", bordercolor: "#c5cdd8", font: { color: INK } },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    uirevision: `${page.run} ${page.axis}`,
  };
  // The buttons are listed, since Plotly's own set has one that uploads the chart.
  const modeBarButtons = [["toImage", "zoom2d", "pan2d", "autoScale2d"]];
  const config = { modeBarButtons, displaylogo: false, showTips: false, doubleClick: "autosize", toImageButtonOptions: { format: "svg" } };
  await Plotly.react(element, traces, { ...look, ...layout }, config);
  if (!isNew || !element.on) return;
  element.on("plotly_click", ({ points: [point] }) => Number.isInteger(point.customdata) && choose(point.customdata));
  resizing.observe(element);
}
