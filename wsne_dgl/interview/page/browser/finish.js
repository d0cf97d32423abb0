// Writing the clusters, and the full refit.
const POLL_MILLISECONDS = 500;
let copies = [];
let poller = null;

function finishTexts({phase, files, message, stage, seconds}) {
  const kept = copies.map((name) => ` Your edited table is kept as ${name}.`).join("");
  const written = `${counted(state.n_clusters, "cluster")} and their names are in ${state.folder}/clusters.csv.${kept}`;
  const offer = `A refit trains the model on your answers, which can move more nodes. It reads ${files?.join(", ")} again, `
    + "and keeps numbers and names where clusters match.";
  return {
    ready: ["The clusters are written", `${written} You can close this page.`, offer],
    unavailable: ["The clusters are written", `${written} You can close this page.`, `No refit from here. ${message}`],
    running: ["Refitting", "The run stays as it is until the refit has finished.", `${stage}… ${seconds} s`],
    done: ["The refit is done", written, message],
    failed: ["The refit failed", "Your answers, names and clusters are as they were.", message],
  }[phase];
}

function drawFinish() {
  const {phase, percent} = state.refit;
  const running = phase === "running";
  const [title, text, detail] = finishTexts(state.refit);
  byId("finished-title").textContent = title;
  byId("finished-text").textContent = text;
  byId("refit-text").textContent = detail;
  byId("refit").hidden = phase !== "ready" && phase !== "failed";
  byId("go-on").hidden = running;
  byId("stop-refit").hidden = byId("refit-progress").hidden = !running;
  if (percent == null) byId("refit-progress").removeAttribute("value");
  else byId("refit-progress").value = percent;
  if (running && !byId("finished").open) byId("finished").showModal();
  if (running) poller ??= setTimeout(pollRefit, POLL_MILLISECONDS);
}

function pollRefit() {
  inTurn(async () => {
    poller = null;
    state.refit = await call("refit");
    if (state.refit.phase === "running") return drawFinish();
    draw(await call("state"));
    byId("go-on").focus();
  });
}

async function finish() {
  if (!(await change("finish"))) return;
  copies = state.copies;
  drawFinish();
  byId("finished").showModal();
  byId("go-on").focus();
}

byId("finish").onclick = finish;
byId("refit").onclick = () => change("refit");
byId("stop-refit").onclick = () => change("stop-refit");
byId("finished").oncancel = () => state.refit.phase !== "running";
