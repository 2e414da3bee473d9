// The list of scenes, and one scene with its tiles and its heat map.

import { address, ask, byId, element, newestOnly, tileName } from "./parts.js";

const canvas = byId("heat");
const [newestList, newestScene, newestHeat] = [newestOnly(), newestOnly(), newestOnly()];
let scene, heat, search, marked, cursor = -1;

export async function listScenes() {
  const { count, scenes } = await newestList(ask(address("scenes", { containing: byId("filter").value })));
  const items = scenes.map((id) => element("button", { title: id, onclick: () => showScene(id) }, id));
  const rest = count ? `${(count - scenes.length).toLocaleString()} more; type to narrow the list` : "No scene has such a name";
  if (count > scenes.length || !count) items.push(element("p", { className: "quiet" }, rest));
  byId("scenes").replaceChildren(...items.map((item) => element("li", {}, item)));
  markCurrent();
  return scenes;
}

export async function showScene(id, hit) {
  marked = hit;
  if (scene?.id === id) return newestScene(Promise.resolve()).then(draw);
  scene = await newestScene(ask(address("scene", { id })));
  const scale = 720 / Math.max(scene.width, scene.height);
  Object.assign(canvas, { width: scene.width * scale, height: scene.height * scale });
  const shape = scene.width / scene.height;
  Object.assign(byId("scene").style, { aspectRatio: shape, width: `min(100%, ${50 * shape}vh)` });
  byId("scene").hidden = false;
  byId("scene-name").textContent = id;
  byId("scene-picture").replaceWith(element("img", { id: "scene-picture", alt: "", src: address("scene.jpg", { id }) }));
  cursor = -1;
  markCurrent();
  await showHeat(search);
}

export async function showHeat(current) {
  [search, heat] = [current, null];
  byId("legend").hidden = !search;
  if (!scene) return;
  draw();
  heat = await newestHeat(search ? ask(address("heat", search, { scene: scene.id })) : Promise.resolve(null));
  draw();
}

export function onTile(chosen) {
  const choose = () => cursor >= 0 && chosen(tileName(scene.id, ...scene.tiles[cursor]));
  canvas.onpointermove = (event) => moveTo(...pixelOf(event));
  canvas.onclick = (event) => (moveTo(...pixelOf(event)), choose());
  canvas.onpointerleave = canvas.onblur = () => ((cursor = -1), draw());
  canvas.onfocus = () => ((cursor = Math.max(cursor, 0)), draw());
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (event.key === "Enter") choose();
    if (!step) return;
    event.preventDefault();
    const [x, y, width, height] = scene.tiles[Math.max(cursor, 0)];
    moveTo(x + width * (0.5 + step[0]), y + height * (0.5 + step[1]));
  };
}

function pixelOf(event) {
  return [(event.offsetX * scene.width) / canvas.clientWidth, (event.offsetY * scene.height) / canvas.clientHeight];
}

function moveTo(px, py) {
  const gaps = scene.tiles.map(([x, y, width, height]) => Math.hypot(x + width / 2 - px, y + height / 2 - py));
  cursor = gaps.reduce((best, gap, index) => (gap < gaps[best] ? index : best), 0);
  draw();
}

function markCurrent() {
  for (const button of byId("scenes").querySelectorAll("button")) button.ariaCurrent = button.title === scene?.id;
}

function draw() {
  const pen = canvas.getContext("2d");
  const scaled = (box) => box.map((value) => (value * canvas.width) / scene.width);
  const outline = (box, colour, width) => Object.assign(pen, { strokeStyle: colour, lineWidth: width }).strokeRect(...scaled(box));
  pen.clearRect(0, 0, canvas.width, canvas.height);
  scene.tiles.forEach((box, index) => {
    if (!heat) return scene.tiles.length < 1000 && outline(box, "#ffffff55", 1);
    // By the logarithm of the share of the archive that is nearer, so that the best few stand out.
    const warmth = Math.min(-Math.log10(1.001 - (heat[index] ?? 0)) / 2.5, 1);
    pen.clearRect(...scaled(box));
    pen.fillStyle = warmth > 0.3 ? `rgb(255 140 0 / ${0.85 * (warmth - 0.3)})` : `rgb(15 20 60 / ${2.2 * (0.3 - warmth)})`;
    pen.fillRect(...scaled(box));
  });
  if (marked?.scene === scene.id) outline([marked.x, marked.y, marked.width, marked.height], "#1f6feb", 7);
  if (cursor >= 0) outline(scene.tiles[cursor], "white", 4);
}
