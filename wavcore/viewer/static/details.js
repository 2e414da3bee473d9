// The panel of the selected hit: its facts, why it is as far as it is, and where the hits lie.

import { address, ask, byId, element, newestOnly } from "./parts.js";

const newest = newestOnly();

export async function showDetails(search, hits, rank, select) {
  const hit = hits[rank];
  const facts = { Pixel: `${hit.x}, ${hit.y}`, Distance: hit.distance.toPrecision(3), Score: hit.score.toFixed(2) };
  if (hit.label !== hit.scene) facts.Label = hit.label;
  if (hit.footprint) Object.assign(facts, { Longitude: hit.lon.toFixed(6), Latitude: hit.lat.toFixed(6) });
  const others = new Set(hit.folded.map((each) => each.scene).filter((scene) => scene !== hit.scene));
  if (others.size) facts["Also in"] = [...others].join(", ");
  const rows = [...Object.entries(facts), ...Object.entries(hit.properties)];
  byId("hit-name").textContent = `${rank + 1}. ${hit.scene}`;
  byId("facts").replaceChildren(...rows.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  for (const kind of ["csv", "geojson"]) byId(kind).href = address(`search.${kind}`, search);
  drawFootprints(hits, rank, select);
  const why = await newest(ask(address("why", search, { scene: hit.scene, x: hit.x, y: hit.y })));
  for (const kind of ["parts", "scales"]) byId(kind).replaceChildren(...bars(why[kind]));
}

function bars(shares) {
  if (!Object.values(shares).some(Boolean)) return [element("p", { className: "quiet" }, "It is the same as the example.")];
  return Object.entries(shares).map(([name, value]) =>
    element("label", { className: "share" }, element("span", {}, name), element("meter", { value }),
      element("span", {}, `${Math.round(100 * value)}%`)));
}

function drawFootprints(hits, rank, select) {
  const placed = hits.filter((hit) => hit.footprint);
  byId("ground").hidden = !placed.length;
  if (!placed.length) return;
  const east = (lon) => placed[0].lon + ((lon - placed[0].lon + 540) % 360) - 180; // no jump at the antimeridian
  const corners = placed.flatMap((hit) => hit.footprint);
  const [lons, lats] = [corners.map(([lon]) => east(lon)), corners.map(([, lat]) => lat)].map((all) => [Math.min(...all), Math.max(...all)]);
  const [midLon, midLat] = [lons, lats].map(([low, high]) => (low + high) / 2);
  const narrowing = Math.cos((midLat * Math.PI) / 180);
  const scale = Math.min(220 / ((lons[1] - lons[0]) * narrowing), 150 / (lats[1] - lats[0]));
  const point = ([lon, lat]) => [120 + (east(lon) - midLon) * narrowing * scale, 85 - (lat - midLat) * scale];
  byId("map").replaceChildren(...placed.map((hit) => {
    const shape = document.createElementNS(byId("map").namespaceURI, "polygon");
    shape.setAttribute("points", hit.footprint.map(point).join(" "));
    shape.classList.toggle("selected", hit === hits[rank]);
    shape.onclick = () => select(hits.indexOf(hit));
    return shape;
  }));
  const span = (ends) => ends.map((each) => each.toFixed(4)).join(" to ");
  byId("extent").textContent = `Longitude ${span(lons)}, latitude ${span(lats)}`;
}
