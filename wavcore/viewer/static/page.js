// The search. All of it is in the page's address, which the API takes as it is.

import { showDetails } from "./details.js";
import { address, ask, byId, element, newestOnly, tileName } from "./parts.js";
import { listScenes, onTile, showHeat, showScene } from "./scene.js";

const newest = newestOnly();
const marks = new Map(); // examples to add, each "like" or "unlike"
let archive, hits = [];

const current = () => new URLSearchParams(location.search);
const nameOf = (hit) => tileName(hit.scene, hit.x, hit.y);

function report(text, failed = false) {
  Object.assign(byId("status"), { textContent: text, className: failed ? "error" : "" });
}

function change(edit) {
  const search = current();
  edit(search);
  history.pushState(null, "", `?${search}`);
  return run();
}

function searchFor(example) {
  return change((search) => (search.set("like", example), search.delete("unlike")));
}

function searchAgain() {
  return change((search) => marks.forEach((kind, example) => {
    for (const each of ["like", "unlike"]) search.delete(each, example);
    search.append(kind, example);
  }));
}

async function run() {
  const search = current();
  const asked = search.has("like");
  marks.clear();
  showControls(search);
  byId("empty").hidden = asked;
  byId("hits").ariaBusy = true;
  report(asked ? "Searching…" : "");
  let found = { hits: [] };
  try {
    found = await newest(asked ? ask(address("search", search)) : Promise.resolve(found));
    const summary = found.hits.length ? `${found.hits.length} hits by ${found.method}.` : "No tile is left to show.";
    if (asked) report([summary, ...found.notes].join(" "));
  } catch (error) {
    report(error.message, true);
  }
  hits = found.hits;
  const hadFocus = byId("hits").contains(document.activeElement);
  byId("hits").replaceChildren(...hits.map(card));
  byId("hits").ariaBusy = false;
  byId("details").hidden = !hits.length;
  if (!hits.length) return showHeat(null);
  const [shown, first] = [hits, Math.max(hits.findIndex((hit) => hit.distance > 0), 0)];
  if (hadFocus) byId("hits").children[first].focus({ preventScroll: true });
  // All else waits for the right views, which it would hold up.
  await Promise.allSettled([...byId("hits").querySelectorAll("img")].map((each) => each.decode()));
  if (shown !== hits) return;
  showHeat(search);
  if (!byId("hits").querySelector("[aria-current=true]")) select(first, !search.get("like").startsWith("tile:"));
  addOtherViews();
}

function showControls(search) {
  byId("method").value = search.get("method") ?? "";
  byId("relief").value = search.get("relief") ?? byId("relief").defaultValue;
  byId("balance").hidden = !archive.methods[byId("method").value || Object.keys(archive.methods)[0]];
  byId("other-scenes").checked = search.get("other_scenes") === "true";
  const chips = ["like", "unlike"].flatMap((kind) => search.getAll(kind).map((example) =>
    element("button", { className: `example ${kind}`, title: `Remove ${example}`, onclick: () => change((each) => each.delete(kind, example)) },
      element("img", { src: address("picture.jpg", { of: example }), alt: kind === "like" ? "Wanted" : "Unwanted" }))));
  const again = element("button", { id: "again", className: "primary", hidden: true, onclick: searchAgain }, "Search again with the marks");
  byId("examples").replaceChildren(...chips, again);
}

function picture(hit, view, title) {
  const onerror = ({ target }) => target.replaceWith(element("span", { className: "quiet" }, `No ${title.toLowerCase()}`));
  return element("img", { src: address("picture.jpg", { of: nameOf(hit), view }), alt: title, title, onerror });
}

function card(hit, rank) {
  const buttons = Object.entries({ like: "Good", unlike: "Bad" }).map(([kind, text]) =>
    element("button", { className: kind, tabIndex: -1, ariaPressed: false, onclick: () => mark(rank, kind) }, text));
  const item = element("li", { tabIndex: -1, onclick: () => select(rank), ondblclick: (event) => event.target.matches("img") && searchFor(nameOf(hit)) },
    element("div", { className: "views" }, picture(hit, "right", hit.is_pair ? "Right view" : "Image")),
    element("div", { className: "name", title: hit.scene }, `${rank + 1}. ${hit.scene}`),
    element("div", { className: "marks" }, element("span", { className: "quiet", title: "Distance" }, hit.distance.toPrecision(3)), ...buttons));
  if (hit.is_pair) item.firstChild.append(element("span"), element("span"));
  item.onkeydown = (event) => onKey(event, rank);
  return item;
}

function addOtherViews() {
  byId("hits").querySelectorAll(".views").forEach((frame, rank) => hits[rank].is_pair && frame.replaceChildren(
    frame.firstChild, picture(hits[rank], "left", "Left view"), picture(hits[rank], "relief", "Disparity")));
}

function mark(rank, kind) {
  const example = nameOf(hits[rank]);
  marks.get(example) === kind ? marks.delete(example) : marks.set(example, kind);
  for (const button of byId("hits").children[rank].querySelectorAll("button")) button.ariaPressed = button.className === marks.get(example);
  byId("again").hidden = !marks.size;
}

function select(rank, withScene = true) {
  [...byId("hits").children].forEach((item, each) => Object.assign(item, { ariaCurrent: each === rank, tabIndex: each === rank ? 0 : -1 }));
  showDetails(current(), hits, rank, select);
  if (withScene) showScene(hits[rank].scene, hits[rank]);
}

function onKey(event, rank) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const columns = getComputedStyle(byId("hits")).gridTemplateColumns.split(" ").length;
  const next = rank + { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  const action = { g: () => mark(rank, "like"), b: () => mark(rank, "unlike"), s: () => searchFor(nameOf(hits[rank])), enter: searchAgain };
  if (hits[next]) {
    event.preventDefault();
    select(next);
    byId("hits").children[next].focus();
  }
  action[event.key.toLowerCase()]?.();
}

async function upload(files) {
  if (!files.length) return;
  if (files.length > 2) return report("Give one image, or the two views of a pair.", true);
  report("Uploading…");
  // Left sorts before right in every naming that wavdex knows.
  const views = [...files].sort((a, b) => a.name.localeCompare(b.name));
  const stored = await Promise.all(views.map((body) => ask("api/uploads", { method: "POST", body })));
  await searchFor(`upload:${stored.map((each) => each.id)}`);
}

const setting = (name, value) => change((search) => (value ? search.set(name, value) : search.delete(name)));
byId("method").onchange = ({ target }) => change((search) => (search.delete("relief"), target.value ? search.set("method", target.value) : search.delete("method")));
byId("relief").onchange = ({ target }) => setting("relief", target.value);
byId("other-scenes").onchange = ({ target }) => setting("other_scenes", target.checked && "true");
byId("filter").oninput = listScenes;
byId("open").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => upload([...target.files]).finally(() => (target.value = ""));
ondragover = (event) => (event.preventDefault(), document.body.classList.add("dropping"));
ondragleave = () => document.body.classList.remove("dropping");
ondrop = (event) => (event.preventDefault(), ondragleave(), upload(event.dataTransfer.files));
onkeydown = (event) => event.key === "/" && !event.target.matches("input[type=search]") && (event.preventDefault(), byId("filter").focus());
onunhandledrejection = (event) => (event.preventDefault(), report(event.reason.message, true));
onpopstate = run;
onTile(searchFor);

async function start() {
  archive = await ask("api/archive");
  byId("archive").textContent = `${archive.name} · ${archive.tiles.toLocaleString()} tiles`;
  byId("method").append(new Option("Default", ""), ...Object.keys(archive.methods).map((name) => new Option(name)));
  const [scenes, own] = [await listScenes(), current().get("like")?.match(/^tile:(.+)@/s)?.[1]];
  if (!scenes.length) return report("The store holds no tiles. wavdex info says which scenes failed.", true);
  showScene(own ?? scenes[0]);
  await run();
}

start();
