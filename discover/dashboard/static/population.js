// The views of the population. Each furnishes its panel once, and returns what brings it up to date.

import { ask, changed, count, empty, h, menu, page } from "./page.js";
import { ACCENT, INK, SCALE, across, axis, canvas, colour, colourBar, dots, draw, originColour, ring, strokes, tips } from "./plot.js";

const caption = () => h("p.caption", {});

export function lineage(panel) {
  const [plot, note] = [canvas(), caption()];
  panel.append(plot, note);
  return async () => {
    const tree = await ask("lineage"), at = (i) => [tree.x[i], tree.y[i]];
    const edges = (ups) => ups.flatMap((up, i) => (up === null ? [] : [[at(up), at(i)]]));
    const size = tree.id.length > 150 ? 7 : 10;
    const marker = { size: tree.score.map((score) => (score === null ? 4 : size)), opacity: 1, color: tree.score.map((score) => score ?? "#e5b3ae"), colorscale: SCALE, colorbar: colourBar, line: { width: 0.5, color: "#5b7ea3" } };
    const own = tree.line.slice(0, 1);
    await draw(plot, [
      strokes(edges(tree.mate), { color: "#e3e8ee", width: 1, dash: "dot" }),
      strokes(edges(tree.parent), { color: "#c5cdd8", width: 1 }),
      strokes([tree.line.map(at)], { color: ACCENT, width: 2 }),
      dots(tree, { marker }),
      { x: own.map((i) => tree.x[i]), y: own.map((i) => tree.y[i]), mode: "markers", marker: ring, hoverinfo: "skip", showlegend: false },
    ], { xaxis: axis("generation", { showgrid: false, tickformat: ",d", dtick: Math.max(...tree.x) < 8 ? 1 : undefined }), yaxis: { visible: false }, margin: { l: 12, r: 12, t: 8, b: 40 } });
    const part = tree.id.length < tree.total ? `${count(tree.id.length)} of ${count(tree.total)} programs: most dead ends are left out. ` : "";
    note.textContent = `${part}Orange: the chosen program's descent. Dotted: a second parent. Small: no score.`;
  };
}

export function islands(panel) {
  const [curves, lanes, note] = [canvas(), canvas(), caption()];
  panel.append(h("div.pair", {}, curves, lanes), note);
  return async () => {
    const { islands, arrows, migrations } = await ask("islands");
    const last = Math.max(...islands.map(({ span }) => span[1]));
    const curve = ({ island, best }) => {
      const line = { shape: "hv", width: 2, color: colour(island) }, name = `island ${island}`;
      return dots(best, { x: [...best.x, last], y: [...best.score, best.score.at(-1)], mode: "lines", line, name, showlegend: islands.length <= 8 });
    };
    await draw(curves, islands.map(curve), { xaxis: across(), yaxis: axis("best score born there") });
    const heads = {
      x: arrows.map(({ x }) => x),
      y: arrows.map(({ target }) => target),
      customdata: arrows.map(({ programs }) => programs[0]),
      hovertext: arrows.map(({ source, target, programs }) => `island ${source} → ${target}: #${programs.slice(0, 8).join(", #")}`),
      marker: { size: 9, symbol: arrows.map((a) => (a.target > a.source ? "triangle-down" : "triangle-up")), color: arrows.map((a) => colour(a.source)) },
    };
    const labels = { tickvals: islands.map(({ island }) => island), ticktext: islands.map((i) => `island ${i.island} (${count(i.programs)})`) };
    await draw(lanes, [
      ...islands.map(({ island, span }) => ({ ...strokes([span.map((x) => [x, island])], { color: colour(island), width: 12 }), opacity: 0.25 })),
      strokes(arrows.map(({ x, source, target }) => [[x, source], [x, target]]), { color: "#b6bfcc", width: 0.75 }),
      { ...heads, mode: "markers", hoverinfo: "text", showlegend: false },
    ], { xaxis: { ...across(), showgrid: false }, yaxis: axis("", { ...labels, autorange: "reversed", showgrid: false, showline: false }) });
    const part = arrows.length < migrations ? `, of which ${arrows.length} are drawn` : "";
    note.textContent = islands.length
      ? `Migrations: ${count(migrations)}${part}. An arrow has its source's colour; click it to open the migrant. Each island's count of programs is in brackets.`
      : "No program has come from an island.";
  };
}

// Menus for two measures. Those that the run itself uses come first.
function measures(preferred, extra, signed) {
  const names = [...new Set([...preferred, ...page.state.measures, ...extra])];
  const [x, y] = new Set([...preferred, "complexity", ...extra, "score"]);
  const sign = (name) => page.state.objectives[name] ?? (name === "complexity" ? -1 : 1);
  const choice = { x, y, x_sign: sign(x), y_sign: sign(y) };
  const controls = ["x", "y"].map((side) => {
    const set = (values) => (Object.assign(choice, values), (direction.value = choice[`${side}_sign`]), changed());
    const direction = menu(`${side} direction`, [[1, "higher is better"], [-1, "lower is better"]], choice[`${side}_sign`], (value) => set({ [`${side}_sign`]: Number(value) }));
    const measure = menu(`${side} measure`, names.map((name) => [name, name]), choice[side], (name) => set({ [side]: name, [`${side}_sign`]: sign(name) }));
    return [h("span.caption", {}, side), measure, signed && direction];
  });
  return [choice, h("div.bar", {}, controls)];
}

export function grid(panel) {
  const { features } = page.state, [choice, bar] = measures(features, ["diversity"], false), [plot, note] = [canvas(), caption()];
  const nothing = empty("No scored program has both of these measures.");
  panel.append(bar, plot, nothing, note);
  return async () => {
    const cells = await ask("grid", choice);
    [plot.hidden, note.hidden, nothing.hidden] = [!cells.measured, !cells.measured, cells.measured > 0];
    if (!cells.measured) return;
    const square = (values) => {
      const rows = cells.y_edges.slice(1).map(() => cells.x_edges.slice(1).map(() => null));
      values.forEach((value, i) => (rows[cells.row[i]][cells.column[i]] = value));
      return rows;
    };
    const heat = { type: "heatmap", x: cells.x_edges, y: cells.y_edges, z: square(cells.score), customdata: square(cells.id), hovertext: square(tips(cells)) };
    const look = { hoverinfo: "text", hoverongaps: false, colorscale: SCALE, colorbar: colourBar, xgap: 2, ygap: 2, texttemplate: "%{z:.4~g}", textfont: { size: 10 } };
    const [xaxis, yaxis] = [choice.x, choice.y].map((name) => axis(name, { showgrid: false }));
    await draw(plot, [{ ...heat, ...look }], { xaxis, yaxis, plot_bgcolor: "#fafbfc", uirevision: JSON.stringify(choice) });
    const part = cells.measured < cells.total ? `${count(cells.measured)} of ${count(cells.total)}` : count(cells.total);
    const whose = features.length ? "An island bins only its living members, so its own cells may differ." : "This search keeps no grid of its own.";
    note.textContent = `The best of each cell, among ${part} scored programs. ${whose}`;
  };
}

export function front(panel) {
  const objectives = Object.keys(page.state.objectives), [choice, bar] = measures(objectives, [], true), [plot, note] = [canvas(), caption()];
  panel.append(bar, plot, note);
  return async () => {
    const { all, front, kept, size } = await ask("front", choice);
    await draw(plot, [
      dots(all, { marker: { size: 6, opacity: 0.45, color: all.origin.map(originColour) } }),
      dots(front, { name: "front of these two", showlegend: true, mode: "lines+markers", line: { shape: "hv", color: INK, width: 1.5 }, marker: { size: 7, color: INK } }),
      dots(kept, { name: "the run's front", showlegend: true, marker: { ...ring, size: 12, line: { width: 1.5 } } }),
    ], { xaxis: axis(choice.x), yaxis: axis(choice.y), uirevision: JSON.stringify(choice) });
    note.textContent = `Undominated in these two: ${count(size)}. ${objectives.length ? "" : "The run has no objectives beside its score."}`;
  };
}
