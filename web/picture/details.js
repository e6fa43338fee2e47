// What the card beside the graph says of a node or a tensor.
import { button, counted, element, typeText } from "./dom.js";
import { obstacleText } from "./obstacles.js";

const MOST_LISTED = 200;

/**
 * @param {string} heading
 * @param {Drawing} drawing
 * @param {number[]} tensors
 * @param {(tensor: number) => void} select
 */
export function tensorList(heading, drawing, tensors, select) {
  if (tensors.length === 0) return [];
  const rows = tensors.slice(0, MOST_LISTED).map((place) => {
    const tensor = drawing.tensors[place];
    const name =
      tensor.producer < 0
        ? element("span", { class: "name" }, tensor.name)
        : button({ class: "name link" }, () => select(place), tensor.name);
    return element("li", {}, name, element("span", { class: "type" }, typeText(tensor)));
  });
  const more = tensors.length - rows.length;
  if (more > 0) rows.push(element("li", {}, `and ${counted(more, "other")}`));
  return [element("h4", {}, heading), element("ul", { class: "tensors" }, ...rows)];
}

/**
 * @param {Drawing} drawing
 * @param {SourceNode} node
 * @param {(tensor: number) => void} select
 */
export function nodeDetails(drawing, node, select) {
  return [
    element("h3", {}, node.kind === "op" ? node.op : node.kind),
    element("p", { class: "name" }, node.path),
    ...node.obstacles.map((place) =>
      element("div", { class: "obstacle" }, ...obstacleText(drawing.report.obstacles[place])),
    ),
    ...tensorList("Reads", drawing, node.inputs, select),
    ...tensorList("Gives", drawing, node.outputs, select),
  ];
}

/**
 * @param {Drawing} drawing
 * @param {Tensor} tensor
 * @param {Cuts} cuts
 * @param {(side: keyof Cuts) => void} toggle
 */
export function tensorDetails(drawing, tensor, cuts, toggle) {
  /** @type {(side: keyof Cuts, label: string) => HTMLElement} */
  const choice = (side, label) => {
    const isChosen = cuts[side].includes(tensor.name);
    return button({ "aria-pressed": String(isChosen) }, () => toggle(side), label);
  };
  const choices = [
    ...(tensor.start ? [choice("inputs", "Start here")] : []),
    ...(tensor.stop ? [choice("outputs", "Stop here")] : []),
  ];
  const otherwise =
    drawing.nodes[tensor.producer].kind === "input"
      ? "The model starts here."
      : "The model cannot be cut here. A cut needs a tensor of known type outside any loop or " +
        "branch, with no comma or bracket in its name.";
  return [
    element("h3", {}, "Tensor"),
    element("p", { class: "name" }, tensor.name),
    element("p", { class: "type" }, typeText(tensor)),
    choices.length > 0
      ? element("div", { class: "choices" }, ...choices)
      : element("p", { class: "hint" }, otherwise),
  ];
}
