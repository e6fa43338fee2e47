// The page of `inspect --html`.
import { byId, element, endpointRow } from "./dom.js";
import { Graph } from "./graph.js";
import { obstacleList } from "./obstacles.js";
import { commandLine, cutFlags } from "./shell.js";

/** @type {Drawing & { model: string }} */
const drawn = JSON.parse(byId("drawing", HTMLScriptElement).text);
/** @type {Cuts} */
const chosenCuts = { inputs: [], outputs: [] };

function showFlags() {
  const flags = commandLine(cutFlags(chosenCuts));
  byId("flags", HTMLElement).textContent = flags;
  byId("flags", HTMLElement).hidden = flags === "";
}

const { format, signature, inputs, outputs, notes, obstacles } = drawn.report;
const picture = new Graph(byId("picture", HTMLElement), drawn, chosenCuts, showFlags);
document.title = `${drawn.model} · tensorferry`;
byId("model", HTMLElement).textContent = drawn.model;
byId("format", HTMLElement).textContent = signature ? `${format}, ${signature}` : format;
for (const [id, rows] of Object.entries({
  inputs: inputs.map(endpointRow),
  outputs: outputs.map(endpointRow),
  notes: notes.map((note) => element("li", {}, note)),
  obstacles: obstacleList(obstacles, (op, name) => picture.finder(op, name)),
})) {
  for (const row of rows) byId(id, HTMLElement).append(row);
}
