// The boxes and links of one scope.
import { counted } from "./dom.js";
import { shownIn } from "./scopes.js";

const MOST_NEIGHBOURS = 6;

/**
 * @param {Drawing} drawing
 * @param {Scope} scope
 * @returns {Box}
 */
function boxFor({ nodes, report }, scope) {
  const members = scope.nodes.map((node) => nodes[node]);
  const refused = members.find((node) => node.obstacles.length > 0);
  const obstacle = refused && report.obstacles[refused.obstacles[0]];
  const box = { scope, isOutside: false, reason: obstacle ? obstacle.reason : "" };
  if (scope.children.length === 0) {
    const { kind, op } = members[0];
    const [title, subtitle] = kind === "op" ? [op, scope.label] : [scope.label, kind];
    return { ...box, title, subtitle };
  }
  const ops = members.length <= 3 ? members.map((node) => node.op).join(" · ") : "";
  return {
    ...box,
    title: scope.label,
    subtitle: ops || counted(members.length, "node"),
    reason: obstacle ? `${obstacle.op}: ${obstacle.reason}` : "",
  };
}

/** @param {Tensor[]} tensors */
function sizesText(tensors) {
  if (tensors.length > 1) return counted(tensors.length, "tensor");
  const { dtype, shape } = tensors[0];
  if (!shape) return dtype || "?";
  return shape.length === 0 ? "scalar" : shape.join(" × ");
}

/**
 * Adds a box for each of the nodes outside the scope, or for many, one for all.
 * @param {Box[]} boxes
 * @param {Scope[]} leaves
 * @param {Set<number>} nodes
 * @param {string} side
 */
function addNeighbours(boxes, leaves, nodes, side) {
  /** @type {Map<number, number>} */
  const places = new Map();
  const areMany = nodes.size > MOST_NEIGHBOURS;
  for (const node of nodes) {
    if (!areMany || places.size === 0) {
      const { label, parent } = leaves[node];
      const name = parent && parent.parent ? `${parent.label}/${label}` : label;
      const title = `${side} ${areMany ? counted(nodes.size, "node") : name}`;
      boxes.push({ scope: leaves[node], isOutside: true, title, subtitle: "", reason: "" });
    }
    places.set(node, boxes.length - 1);
  }
  return places;
}

/**
 * @param {Drawing} drawing
 * @param {Scope[]} leaves
 * @param {Scope} scope
 * @returns {Scene}
 */
export function buildScene(drawing, leaves, scope) {
  const inside = new Set(scope.nodes);
  const flows = drawing.nodes
    .flatMap(({ inputs }, to) =>
      inputs.map((tensor) => ({ from: drawing.tensors[tensor].producer, to, tensor })),
    )
    .filter(({ from, to }) => from >= 0 && (inside.has(from) || inside.has(to)));
  /** @param {"from" | "to"} end */
  const outside = (end) => new Set(flows.map((flow) => flow[end]).filter((n) => !inside.has(n)));

  /** @type {Box[]} */
  const boxes = [];
  const sources = addNeighbours(boxes, leaves, outside("from"), "from");
  /** @type {Map<number, number>} */
  const own = new Map();
  for (const child of shownIn(scope)) {
    for (const node of child.nodes) own.set(node, boxes.length);
    boxes.push(boxFor(drawing, child));
  }
  const sinks = addNeighbours(boxes, leaves, outside("to"), "to");

  /** @type {Map<number, { from: number, to: number, tensors: Set<number> }>} */
  const pairs = new Map();
  for (const flow of flows) {
    const from = Number((own.has(flow.from) ? own : sources).get(flow.from));
    const to = Number((own.has(flow.to) ? own : sinks).get(flow.to));
    if (from === to) continue;
    const key = from * boxes.length + to;
    const pair = pairs.get(key) || { from, to, tensors: new Set() };
    pair.tensors.add(flow.tensor);
    pairs.set(key, pair);
  }
  const labelled = new Set();
  const links = [...pairs.values()].map(({ from, to, tensors: members }) => {
    const tensors = [...members];
    const isFirst = !labelled.has(tensors.join());
    labelled.add(tensors.join());
    const label = isFirst ? sizesText(tensors.map((tensor) => drawing.tensors[tensor])) : "";
    return { from, to, tensors, label };
  });
  return { boxes, links };
}
