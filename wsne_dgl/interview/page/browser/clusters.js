// The live clusters. Their cards are kept between states, so that a name being typed and the focus both stay.
const cards = new Map();

const badge = (cluster) => styled(make("span.badge", {}, String(cluster.number)), {colour: cluster.colour});
const titleOf = (cluster) => cluster.name || `Cluster ${cluster.number}`;

function aboutCluster(cluster) {
  return [
    make("span.telling", {}, ...cluster.words.map((word) => make("bdi", {}, word))),
    ...cluster.typical.slice(0, 2).map((caption) => make("span.line.hint", {title: caption}, make("bdi", {}, caption))),
  ];
}

function newCard(number) {
  const card = byId("cluster").content.firstElementChild.cloneNode(true);
  const name = card.querySelector(".name");
  name.ariaLabel = `Name of cluster ${number}`;
  name.onblur = () => name.value !== card.cluster.name && change("name", {cluster: number, name: name.value});
  name.onkeydown = ({key, isComposing}) => {
    if (key === "Escape") name.value = card.cluster.name;
    if (!isComposing && (key === "Enter" || key === "Escape")) card.querySelector(".size").focus();
    return key !== "Enter"; // or it would go on to press the button
  };
  card.querySelector(".badge").textContent = number;
  card.querySelector(".size").onclick = () => openMembers(card.cluster);
  return card;
}

function fillCard(card, cluster, largest) {
  // The step from an exact size to an estimate is no growth.
  const growth = card.cluster?.estimated === cluster.estimated ? cluster.size - card.cluster.size : 0;
  card.cluster = cluster;
  styled(card, {colour: cluster.colour, share: cluster.size / largest});
  const name = card.querySelector(".name");
  if (name !== document.activeElement) name.value = cluster.name;
  card.querySelector(".change").textContent = growth ? `${growth > 0 ? "+" : "−"}${grouped(Math.abs(growth))}` : "";
  const size = (cluster.estimated ? "about " : "") + counted(cluster.size, "node");
  Object.assign(card.querySelector(".size"), {textContent: size, title: "List and search its members"});
  card.querySelector(".about").replaceChildren(make("span.meter"), ...aboutCluster(cluster));
}

function drawClusters() {
  const {clusters} = state;
  const list = byId("cluster-list");
  const listed = new Set(clusters.map((cluster) => cluster.number));
  for (const [number, card] of cards) {
    if (listed.has(number)) continue;
    cards.delete(number);
    card.querySelector(".name").onblur = null;
    card.remove();
  }
  // New cards go last rather than by size: a list that reshuffles after each answer cannot be followed.
  for (const cluster of clusters) {
    if (!cards.has(cluster.number)) cards.set(cluster.number, list.appendChild(newCard(cluster.number)));
    fillCard(cards.get(cluster.number), cluster, clusters[0].size);
  }
  const unlisted = state.n_clusters - clusters.length;
  byId("cluster-count").textContent = counted(state.n_clusters, "cluster");
  byId("unlisted").textContent = unlisted ? `Search finds the other ${grouped(unlisted)}, which are no larger.` : "";
}

function drawGrains() {
  const group = byId("grains");
  const grains = Object.entries(state.grains);
  group.hidden = new Set(Object.values(state.grains)).size < 2;
  if (group.children.length !== grains.length) group.replaceChildren(...grains.map(() => make("button")));
  grains.forEach(([grain, count], place) => Object.assign(group.children[place], {
    textContent: `${grain} · ${grouped(count)}`,
    title: `Start from ${counted(count, "cluster")}. Your answers stay.`,
    ariaPressed: grain === state.grain,
    onclick: () => change("grain", {grain}),
  }));
}
