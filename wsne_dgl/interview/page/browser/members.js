// Listing and searching nodes, and moving one.
let listedCluster = null; // null lists every node
let moving = null;

const loadMembers = latestOnly("members", ({total, rows}, {start}) => {
  const list = byId("member-list");
  if (start) list.append(...rows.map(memberRow));
  else list.replaceChildren(...rows.map(memberRow));
  if (start) list.children[start]?.querySelector(".move").focus();
  byId("members-count").textContent = total ? counted(total, "node") : "No node matches.";
  byId("members-more").hidden = list.children.length >= total;
});

function showMembers(start = 0) {
  const parameters = {query: byId("members-query").value, order: byId("members-order").value, start};
  return loadMembers(listedCluster ? {...parameters, cluster: listedCluster.number} : parameters);
}

function openMembers(cluster) {
  listedCluster = cluster;
  byId("members-title").replaceChildren(cluster ? badge(cluster) : "All nodes");
  Object.assign(byId("members-name"), {hidden: !cluster, value: cluster?.name ?? ""});
  byId("members-query").value = "";
  byId("members-count").textContent = "";
  byId("member-list").replaceChildren();
  byId("members-more").hidden = true;
  if (!byId("members").open) byId("members").showModal();
  byId("members-query").focus();
  showMembers();
}

function memberRow(row) {
  const {cluster} = row;
  const home = make("button.quiet", {title: "List this cluster", onclick: () => openMembers(cluster)}, badge(cluster), " ", cluster.name);
  const facts = make("p.hint", {}, make("bdi", {}, row.id), ` · ${Math.round(100 * row.confidence)}% sure `, !listedCluster && home);
  return make(
    "li.member", {},
    make("div", {}, row.caption !== row.id && make("p", {dir: "auto"}, row.caption), facts),
    make("button.move", {ariaLabel: `Move ${row.id}`, onclick: () => openMove(row)}, "Move…"),
  );
}

const loadDestinations = latestOnly("destinations", ({clusters}) => {
  const choices = clusters.map((cluster) => {
    const title = make("span.line", {}, badge(cluster), " ", make("b", {}, titleOf(cluster)), ` · ${counted(cluster.size, "node")}`);
    const onclick = () => move("move", {cluster: cluster.number}, `to ${titleOf(cluster)}`);
    return styled(make("li", {}, make("button.destination", {onclick}, title, ...aboutCluster(cluster))), {colour: cluster.colour});
  });
  byId("destinations").replaceChildren(...(choices.length ? choices : [make("li.hint", {}, "No other cluster matches.")]));
});

const showDestinations = () => loadDestinations({node: moving.node, query: byId("move-query").value});

function openMove(row) {
  moving = {...row, opening: state.opening};
  byId("move-title").textContent = `Move ${row.id} to…`;
  byId("move-caption").textContent = row.caption === row.id ? "" : row.caption;
  byId("move-query").value = "";
  byId("destinations").replaceChildren();
  byId("move").showModal();
  showDestinations();
}

async function move(action, details, where) {
  if (pending || !(await change(action, {node: moving.node, opening: moving.opening, ...details}))) return;
  byId("move").close();
  await showMembers();
  byId("outcome").textContent = `Moved ${moving.id} ${where}.`;
  byId("members-count").append(` · ${byId("outcome").textContent}`);
  byId("members-query").focus();
}

afterTyping(byId("members-query"), showMembers);
afterTyping(byId("move-query"), showDestinations);
// A cluster too small to be listed beside the question is named here.
byId("members-name").onchange = ({target}) => change("name", {cluster: listedCluster.number, name: target.value});
byId("members-order").onchange = () => showMembers();
byId("members-more").onclick = () => showMembers(byId("member-list").children.length);
byId("expel").onclick = () => move("expel", {}, `out of ${titleOf(moving.cluster)}`);
byId("find").onclick = () => openMembers(null);
