// Every program by its score, under the best so far.

import { $, ask, changed, count, number, page } from "./page.js";
import { ACCENT, INK, MUTED, across, axis, dots, draw, originColour, plain, ring, sketch, strokes } from "./plot.js";

const MARKS = { strategy: "#8468c9", fallback: "#d1594f", feedback: "#17714a" };
let zoom = {}, zoomed = "";

export async function showProgress() {
  const element = $("progress"), isNew = !element.layout, key = `${page.run} ${page.axis}`;
  if (key !== zoomed) [zoom, zoomed] = [{}, key];
  const data = await ask("progress", zoom), { scored, failed, best } = data, { record } = page.state;
  const [size, opacity] = scored.id.length > 500 ? [5, 0.6] : [8, 0.8];
  const curve = { x: [...best.x, data.last], y: [...best.score, best.score.at(-1)] };
  // The note takes room from the plot. Written later, it would move the dots from under the pointer.
  const isThinned = data.in_view > scored.id.length;
  $("progress-note").textContent = isThinned
    ? `${count(scored.id.length)} dots stand for ${count(data.in_view)} scored programs. Drag to zoom in on the rest, and click one to open it.`
    : "Click a program to open it. Drag to zoom, and double-click to go back.";
  await sketch(element, scored, curve);
  const traces = [
    dots(scored, { name: "scored", marker: { size, opacity, color: scored.origin.map(originColour) } }),
    { ...curve, name: "best so far", mode: "lines", line: { shape: "hv", color: INK, width: 2 }, hoverinfo: "skip" },
    ...(record ? [recordLine(record, data.last)] : []),
    dots(failed, { y: failed.id.map(() => 0), yaxis: "y2", marker: { symbol: "line-ns-open", size: 9, color: "#c9776f", line: { width: 1 } } }),
    ...marks(data.marks),
    dots(data.chosen, data.chosen.score[0] === null ? { y: [0], yaxis: "y2", marker: ring } : { marker: ring }),
  ];
  const strip = { fixedrange: true, showgrid: false, zeroline: false };
  await draw(element, traces, {
    showlegend: true,
    xaxis: { ...across(), anchor: "y2" },
    yaxis: axis("score", { domain: [0.08, 1] }),
    yaxis2: { ...strip, domain: [0, 0.06], range: [-1, 1], tickvals: [0], ticktext: ["no score"] },
    yaxis3: { ...strip, overlaying: "y", range: [0, 1], visible: false },
  });
  if (isNew) element.on("plotly_relayout", (change) => Object.keys(change).some((name) => /axis/.test(name)) && rezoom(element.layout));
}

function rezoom({ xaxis, yaxis }) {
  zoom = { x_range: xaxis.autorange ? null : xaxis.range, y_range: yaxis.autorange ? null : yaxis.range };
  changed();
}

function recordLine({ metric, value, score, source }, last) {
  const name = plain(`record: ${metric} ${number(value)}`), line = { color: ACCENT, dash: "dash", width: 1.5 };
  return { x: [0, last], y: [score, score], name, line, mode: "lines", hovertext: plain(source), hoverinfo: "text" };
}

function marks(all) {
  return [...new Set(all.map((mark) => mark.topic))].map((topic) => {
    const own = all.filter((mark) => mark.topic === topic), color = MARKS[topic] ?? MUTED;
    return {
      ...strokes(own.map(({ x }) => [[x, 0], [x, 0.98]]), { color, width: 1, dash: "dot" }),
      name: topic,
      yaxis: "y3",
      mode: "lines+markers",
      marker: { symbol: "triangle-down", size: own.flatMap(() => [0, 9, 0]), color, opacity: 1 },
      hovertext: own.flatMap(({ title }) => ["", plain(title), ""]),
      hoverinfo: "text",
      showlegend: true,
    };
  });
}
