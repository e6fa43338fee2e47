// The menus of targets and runtimes, which the core lists.
import { byId, element } from "../picture/dom.js";

/** @type {Record<string, string>} */
const TITLES = { onnx: "ONNX", tflite: "TFLite", stablehlo: "StableHLO", xla: "XLA" };
const targetMenu = byId("target", HTMLSelectElement);
const runtimeMenu = byId("runtime", HTMLSelectElement);
/** @type {Target[]} */
let targets = [];

function listRuntimes() {
  const { runtimes } = targets[targetMenu.selectedIndex];
  const options = runtimes.map(({ name, title }) => element("option", { value: name }, title));
  runtimeMenu.replaceChildren(...(options.length > 0 ? options : [element("option", {}, "Any")]));
  runtimeMenu.disabled = options.length === 0;
}

/** @param {Target[]} all */
export function listTargets(all) {
  targets = all;
  targetMenu.replaceChildren(
    ...all.map(({ name }) => element("option", { value: name }, TITLES[name] || name)),
  );
  listRuntimes();
}

export function chosenTarget() {
  const runtime = runtimeMenu.selectedIndex > 0 ? runtimeMenu.value : "";
  return { target: targets[targetMenu.selectedIndex], runtime };
}

targetMenu.addEventListener("change", listRuntimes);
