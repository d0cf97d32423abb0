// The list of members, and its search. Only the rows in view are in the document, so any number of clusters is quick.
const ROWS_AT_ONCE = 25;
const CAPTION_LENGTH = 200;
const members = JSON.parse(byId("member-data").textContent);
let searchable = null;
let matching = [];

function memberRow(node) {
  const cluster = members.clusters[node];
  const text = members.texts[node] ?? "";
  const badge = make("button.badge", {title: "List this cluster", onclick: () => listCluster(cluster)}, String(cluster));
  styled(badge, {colour: members.colours[cluster % members.colours.length]});
  const caption = text.length > CAPTION_LENGTH ? `${text.slice(0, CAPTION_LENGTH)}…` : text;
  return make(
    "tr", {},
    make("td", {}, badge, " ", make("bdi", {}, members.names[cluster])),
    make("td", {}, make("bdi", {}, members.ids[node]), " ", make("bdi.hint", {title: text}, caption)),
    make("td.number", {}, (members.percents[node] / 100).toFixed(2)),
  );
}

function showMore() {
  const rows = byId("member-rows");
  rows.append(...matching.slice(rows.children.length, rows.children.length + ROWS_AT_ONCE).map(memberRow));
  byId("member-more").hidden = rows.children.length >= matching.length;
}

function searchMembers() {
  const words = byId("member-query").value.toLowerCase().split(/\s+/).filter(Boolean);
  const cluster = byId("member-cluster").valueAsNumber;
  if (words.length) {
    searchable ??= members.ids.map((id, node) =>
      [id, members.texts[node], members.names[members.clusters[node]]].join(" ").toLowerCase());
  }
  matching = [...members.ids.keys()].filter((node) =>
    (Number.isNaN(cluster) || members.clusters[node] === cluster) && words.every((word) => searchable[node].includes(word)));
  byId("member-count").textContent = counted(matching.length, "node");
  byId("member-rows").replaceChildren();
  showMore();
}

function listCluster(number) {
  byId("member-query").value = "";
  byId("member-cluster").value = number;
  searchMembers();
  byId("members").scrollIntoView();
  byId("member-query").focus({preventScroll: true});
}

byId("member-query").oninput = byId("member-cluster").oninput = searchMembers;
byId("member-more").onclick = showMore;
for (const button of document.querySelectorAll("[data-list]")) button.onclick = () => listCluster(button.dataset.list);
searchMembers();
