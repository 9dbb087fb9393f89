// What every part of the page shares. A run's text enters the page only through `h`, as text nodes.

const token = new URLSearchParams(location.hash.slice(1)).get("token");
addEventListener("hashchange", () => location.reload()); // a new run on the same port differs only in its token

// `state` is the server's latest. The rest is what the viewer has chosen; with no `id`, that is the best program.
export const page = { run: 0, state: null, id: null, axis: "iteration", hidden: [], island: null };

export const $ = (id) => document.getElementById(id);
export const changed = () => dispatchEvent(new Event("choice"));
export const chosen = () => page.id ?? page.state.best_id;

export function choose(id) {
  page.id = id;
  changed();
}

export async function send(path, body = {}) {
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`api/${path}`, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function ask(view, more = {}) {
  const { axis, hidden, island } = page;
  return (await send(`${page.run}/${view}`, { axis, hidden, island, id: page.state && chosen(), ...more })).json();
}

export function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes.filter(Boolean));
  for (const child of children.flat(Infinity)) if (child !== null && child !== undefined && child !== false) element.append(child);
  return element;
}

// Unchanged content is left alone, so that a live page keeps the viewer's selection, focus and open menus.
export function fill(element, ...children) {
  const fresh = h("div", {}, children);
  if (fresh.innerHTML !== element.innerHTML) element.replaceChildren(...fresh.childNodes);
}

export const count = (value) => value.toLocaleString("en");
export const number = (value) => (typeof value === "number" ? String(Number(value.toPrecision(7))) : String(value ?? "none"));
export const empty = (text) => h("p.empty", {}, text);
export const link = (id) => h("button.link", { onclick: () => choose(id) }, `#${id}`);

export function table(head, rows) {
  const line = (tag, cells) => h("tr", {}, cells.map((cell) => h(tag, {}, typeof cell === "number" ? count(cell) : cell)));
  return h("table", {}, head && line("th", head), rows.map((row) => line("td", row)));
}

export function menu(label, pairs, value, onchange) {
  const select = h("select", { ariaLabel: label }, pairs.map(([value, text]) => h("option", { value }, text)));
  return Object.assign(select, { value, onchange: () => onchange(select.value) });
}

export function tabs(nav, names, current, onchoice) {
  const tab = (name) => h("button", { role: "tab", ariaSelected: name === current, onclick: () => onchoice(name) }, name);
  fill(nav, names.map(tab));
}

export function exchange({ messages, reply }) {
  const { input_tokens, output_tokens, cost_usd } = reply.usage;
  const cost = reply.reused ? "from the cache" : cost_usd === null ? "cost unknown" : `$${cost_usd.toFixed(4)}`;
  return [
    messages.map(({ role, content }) => [h("h3", {}, role), h("pre", {}, content)]),
    h("h3", {}, `reply of ${reply.model} · ${count(input_tokens)} tokens in, ${count(output_tokens)} out · ${cost}`),
    reply.fault && h("p.bad", {}, reply.fault),
    h("pre", {}, reply.text, reply.lookups.map((lookup) => `\n${lookup.tool}(${lookup.arguments})`)),
  ];
}
