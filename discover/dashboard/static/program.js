// The chosen program: its picture, results, code, changes, calls and summary.

import { $, ask, changed, chosen, count, empty, exchange, fill, h, link, number, page, send, table, tabs } from "./page.js";

const PARTS = { Result: result, Code: code, Diff: diff, Prompt: prompt, Summary: summary };
const LINES = { "+": "added", "-": "removed", "@": "hunk" };
let part = "Result", shown = "", pictureUrl = "";

export async function showProgram() {
  const id = chosen(), key = `${page.run} ${id}`;
  $("follow").ariaPressed = page.id === null;
  if (key === shown) return;
  try {
    if (id === null) throw new Error("No program has a score. Click one that has none, or enter its id.");
    furnish(await ask("program", { id }));
    shown = key;
  } catch (error) {
    if (error instanceof TypeError) throw error; // the server is gone
    shown = "";
    fill($("program-title"), "Program");
    for (const name of ["program-facts", "parts"]) fill($(name));
    fill($("part"), empty(error.message));
  }
}

function furnish(program) {
  const { id, origin, model, island, parents, twin, gain, evaluation } = program;
  const change = gain !== null && h(gain > 0 ? "span.good" : gain < 0 ? "span.bad" : "span", {}, ` ${gain < 0 ? "−" : "+"}${Number(Math.abs(gain).toPrecision(3))}`);
  const facts = [
    model ? `${origin} by ${model}` : origin,
    parents.length > 0 && ["from", parents.map((parent) => [" ", link(parent)])],
    twin && ["like ", link(twin.id)],
    island !== null && `island ${island}`,
    `iteration ${count(program.iteration)}`,
  ];
  fill($("program-title"), `Program #${id}`);
  const score = h("b", {}, evaluation.score === null ? evaluation.status : number(evaluation.score));
  fill($("program-facts"), score, change, facts.filter(Boolean).map((fact) => [" · ", fact]));
  $("parts").replaceChildren();
  const open = (name) => {
    tabs($("parts"), Object.keys(PARTS), (part = name), open);
    $("part").replaceChildren(h("div", {}, PARTS[name](program)));
  };
  open(part);
}

function result(program) {
  const { metrics, artifacts, feedback, seconds, examples } = program.evaluation;
  const pairs = (values) => Object.entries(values).map(([name, value]) => [name, number(value)]);
  return [
    picture(program),
    feedback && [h("h3", {}, "Evaluator's feedback"), h("pre", {}, feedback)],
    h("h3", {}, "Metrics"),
    table(null, [...pairs(metrics), ["evaluation time", `${Number(seconds.toPrecision(3))} s`]]),
    Object.entries(artifacts).map(([name, text]) => [h("h3", {}, `Artifact: ${name}`), h("pre", {}, text)]),
    pairs(examples).length > 0 && [h("h3", {}, "Scores by example"), table(null, pairs(examples))],
  ];
}

function picture({ id }) {
  const frame = h("div", {}, h("p.caption", {}, "Drawing…"));
  send(`${page.run}/picture`, { id })
    .then((response) => response.blob())
    .then((blob) => {
      if (!frame.isConnected) return;
      URL.revokeObjectURL(pictureUrl);
      fill(frame, h("img", { src: (pictureUrl = URL.createObjectURL(blob)), alt: `The answer of program ${id}` }));
    })
    .catch((error) => fill(frame, h("p.caption", {}, error.message)));
  return frame;
}

function code({ files }) {
  if (!files.length) return empty("This proposal gave no new program.");
  const coloured = (tokens) => tokens.map(([kind, text]) => (kind ? h(`span.${kind}`, {}, text) : text));
  return files.map(([path, tokens]) => h("details", { open: files.length <= 3 }, h("summary", {}, path), h("pre.code", {}, coloured(tokens))));
}

function diff({ diffs, files }) {
  if (!diffs.length) return empty(files.length ? "This program has no parent." : "This proposal gave no new program.");
  return diffs.map(([parent, changes]) =>
    changes.length
      ? changes.map(([path, lines]) => [
          h("h3", {}, `${path}, against `, link(parent)),
          h("pre", {}, lines.map((line) => h(`div.${LINES[line[0]] ?? ""}`, {}, line))),
        ])
      : h("h3", {}, "The same as ", link(parent)),
  );
}

function prompt({ calls, origin }) {
  if (!calls.length) return empty(`No model was called for this program. Its origin is ${origin}.`);
  const own = (call) => call.ticket !== null;
  return calls.map((call) => h("details", { open: own(call) }, h("summary", {}, own(call) ? "The call that wrote it" : call.origin), exchange(call)));
}

function summary({ id, summary }) {
  if (summary) return [h("p.prose", {}, summary.text || summary.fault), h("p.caption", {}, `Written by ${summary.model}, and charged to the run's ledger.`)];
  const note = h("p.caption", { role: "status" }, "This makes one model call, which is charged to the run's ledger.");
  const button = h("button.primary", {}, "Write a summary");
  button.onclick = async () => {
    [button.disabled, note.textContent] = [true, "The model is writing…"];
    try {
      await ask("summary", { id });
      shown = "";
      changed();
    } catch (error) {
      [button.disabled, note.textContent] = [false, error.message];
    }
  };
  return h("div.empty", {}, h("p.prose", {}, button), note);
}
