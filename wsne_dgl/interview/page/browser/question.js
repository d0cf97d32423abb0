// The two nodes, the answers, and whether answers still help.
const VERDICTS = {same: "Same", different: "Different", unsure: "Skipped"};
let drawnQuestion;

// The text, with the words that both nodes have picked out.
function marked(text, shared) {
  const parts = text.split(/([\p{L}\p{N}_]+)/u);
  return parts.map((part) => (shared.has(part.toLowerCase()) ? make("mark", {}, part) : part));
}

function neighborList(neighbors) {
  const items = neighbors.map(({caption, common}) =>
    make("li.line", {title: caption}, common && make("b.both", {}, "both"), make("bdi", {}, caption)));
  return make("div.neighbors", {}, make("h4", {}, "Neighbours"), items.length ? make("ul", {}, ...items) : "None");
}

function nodeCard(question, side) {
  const shared = new Set(question.shared_words);
  const fields = question.fields.map(({name, values}) => {
    const value = values[side] ? marked(values[side], shared) : [make("span.hint", {}, "empty")];
    return make("div.field", {}, make("h4", {}, name), make("p", {dir: "auto"}, ...value));
  });
  const hasNeighbors = question.neighbors.some((list) => list.length);
  return make(
    "article.node", {},
    make("h3", {}, make("bdi", {}, question.ids[side])), ...fields, hasNeighbors && neighborList(question.neighbors[side]),
  );
}

function drawQuestion() {
  const {question} = state;
  for (const verdict in VERDICTS) byId(verdict).disabled = !question;
  byId("undo").disabled = !state.answers;
  if (JSON.stringify(question) === drawnQuestion) return; // keep the reader's place
  drawnQuestion = JSON.stringify(question);
  byId("prompt").textContent = question ? "Do these two belong together?" : "Nothing is left to ask";
  const asides = question
    ? [question.repeat && "You have seen this pair, and later answers cast doubt on it.", question.linked && "An edge joins them."]
    : ["You can still name clusters and move nodes, and then finish."];
  byId("aside").textContent = asides.filter(Boolean).join(" ");
  byId("pair").replaceChildren(...(question ? [nodeCard(question, 0), nodeCard(question, 1)] : []));
  styled(byId("pair"), {rows: byId("pair").firstChild?.children.length ?? 1}).scrollTop = 0;
}

function drawGauge() {
  const {foreseen, moved, settled, slots} = state.gauge;
  const advice = settled ? "The clusters have settled" : "Answers still help";
  byId("advice").textContent = settled === null ? "Do answers still help?" : advice;
  const total = moved.reduce((sum, count) => sum + count, 0);
  const facts = `The model foresaw ${foreseen.filter(Boolean).length} of your last ${counted(foreseen.length, "answer")}, `
    + `which moved ${counted(total, "node")}.`;
  byId("evidence").textContent = foreseen.length
    ? facts + (settled ? " This is a good time to finish." : "")
    : "Answer a few questions, and this will tell you.";
  const tallest = Math.max(...moved, state.nodes / 50);
  const bars = moved.map((count, place) => {
    const bar = make(foreseen[place] ? "i.foreseen" : "i.surprise", {title: `${counted(count, "node")} moved`});
    return styled(bar, {share: Math.sqrt(count / tallest)});
  });
  byId("bars").replaceChildren(...bars, ...Array.from({length: slots - bars.length}, () => make("i")));
}

function outcomeOfLatest() {
  const {foreseen, moved} = state.gauge;
  if (!moved.length) return "";
  return `${foreseen.at(-1) ? "As the model expected" : "That was news to the model"}: ${counted(moved.at(-1), "node")} moved.`;
}

// A key pressed before the next question shows is dropped: it would answer one that nobody has read.
async function answer(verdict) {
  if (pending || !state.question) return;
  const [first, second] = state.question.nodes;
  if (!(await change("answer", {first, second, verdict}))) return;
  byId("outcome").textContent = `${VERDICTS[verdict]}. ${verdict === "unsure" ? "It will not come back." : outcomeOfLatest()}`;
  if (byId("question").getBoundingClientRect().top < 0) byId("question").scrollIntoView();
}

async function undo() {
  if (pending || !state.answers) return;
  if (await change("undo", {answers: state.answers})) byId("outcome").textContent = "Undone.";
}

for (const verdict in VERDICTS) byId(verdict).onclick = () => answer(verdict);
byId("undo").onclick = undo;
