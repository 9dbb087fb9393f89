// The panel that steers a live run.

import { $, ask, changed, page } from "./page.js";

let draft = null, refusal = ""; // the file's text, as it last entered the box

async function steer(text) {
  try {
    await ask("feedback", { text });
    [$("feedback").value, refusal] = [text, ""];
  } catch (error) {
    refusal = error.message;
  }
  changed();
}

$("send").onclick = () => steer($("feedback").value);
$("withdraw").onclick = () => steer("");
$("runs").addEventListener("change", () => ([draft, refusal] = [null, ""]));

export function showFeedback() {
  const { state } = page, box = $("feedback");
  if (draft === null || box.value.trim() === draft) box.value = box.value.trim() === state.draft ? box.value : state.draft;
  draft = state.draft;
  box.hidden = $("send").hidden = !state.listens;
  $("withdraw").hidden = !state.draft;
  $("feedback-state").textContent = refusal || describe(state);
}

function describe({ listens, live, models, draft, feedback }) {
  if (listens && !feedback.startsWith(draft)) return "Sent. The run has not read it yet.";
  if (listens) return feedback ? `In every prompt for a program: ${feedback}` : "It joins every prompt for a program, until you withdraw it.";
  if (!models.length) return "This run has no model, so there is no prompt to steer.";
  if (live) return "The run takes no feedback now. It does while it searches.";
  return feedback ? `When the run stopped, its prompts held: ${feedback}` : "Feedback steers a run while it is live.";
}
