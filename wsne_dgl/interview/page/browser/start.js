// Drawing a state, the keys, and the first request.
const KEYS = {s: "same", d: "different", u: "unsure", z: "undo", f: "finish", "/": "find"};

function draw(next) {
  state = next;
  document.querySelector("main").hidden = false;
  byId("tally").textContent = state.answers ? `${counted(state.answers, "answer")}, saved` : "Each answer is saved at once";
  drawQuestion();
  drawGauge();
  drawGrains();
  drawClusters();
  drawFinish();
}

document.addEventListener("keydown", (event) => {
  const button = byId(KEYS[event.key.toLowerCase()]);
  const isTyping = event.target.matches("input, select") || document.querySelector("dialog[open]");
  if (!state || !button || isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  button.click();
  button.animate({scale: [0.95, 1]}, 150);
});

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.querySelector(".close").onclick = () => dialog.close();
}

// Another tab may have answered meanwhile.
document.addEventListener("visibilitychange", () => document.hidden || reload());
reload();
