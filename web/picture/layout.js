// Places a scene with dagre, whose time grows fast with the rows that links cross.

const MOST_LINKS = 400;
const MOST_ROWS_CROSSED = 900;

/**
 * The links to lay out: the shortest, as many as take no noticeable time.
 * @param {Scene} scene
 */
function affordableLinks({ boxes, links }) {
  const forward = links.filter(({ from, to }) => from < to).sort((a, b) => a.to - b.to);
  const rows = boxes.map(() => 0);
  for (const { from, to } of forward) rows[to] = Math.max(rows[to], rows[from] + 1);
  // What reads nothing sinks to just above its first reader.
  const firstReaders = boxes.map(() => Infinity);
  for (const { from, to } of forward) firstReaders[from] = Math.min(firstReaders[from], rows[to]);
  firstReaders.forEach((row, box) => {
    if (rows[box] === 0 && row < Infinity) rows[box] = row - 1;
  });
  /** @param {Link} link */
  const span = ({ from, to }) => Math.max(Math.abs(rows[to] - rows[from]), 1);
  let crossed = 0;
  // Nobody can follow so many, and with just a few the boxes stay together.
  const most = links.length > MOST_LINKS ? 1.25 * boxes.length : MOST_LINKS;
  const shortest = [...links].sort((a, b) => span(a) - span(b)).slice(0, most);
  return new Set(shortest.filter((link) => (crossed += span(link)) <= MOST_ROWS_CROSSED));
}

/**
 * @param {string} text
 * @param {number} letter The mean width of one.
 * @param {number} most
 */
const widthOf = (text, letter, most) => Math.min(Math.ceil(text.length * letter), most);

/** @param {Box} box */
function sizeOf({ title, subtitle, reason, isOutside }) {
  const lines = [widthOf(title, 8, 240), widthOf(subtitle, 6.4, 240), widthOf(reason, 6.4, 260)];
  const reasonHeight = reason.length > 40 ? 34 : 19;
  return {
    width: Math.max(...lines, 64) + 36,
    height: (isOutside ? 30 : 46) + (reason ? reasonHeight : 0),
  };
}

/**
 * @param {Scene} scene
 * @returns {Layout}
 */
export function layOut(scene) {
  if (scene.boxes.length === 0) return { width: 0, height: 0, boxes: [], routes: [] };
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ nodesep: 24, edgesep: 14, ranksep: 26, marginx: 24, marginy: 24 });
  scene.boxes.forEach((box, place) => graph.setNode(`b${place}`, sizeOf(box)));
  const placed = affordableLinks(scene);
  for (const { from, to, label } of placed) {
    const size = { width: widthOf(label, 6.7, 280) + 18, height: 20, labelpos: "c" };
    graph.setEdge(`b${from}`, `b${to}`, label ? size : {});
  }
  dagre.layout(graph);

  const boxes = scene.boxes.map((_, place) => graph.node(`b${place}`));
  const routes = scene.links.map((link) => {
    const [from, to] = [boxes[link.from], boxes[link.to]];
    const down = Math.sign(to.y - from.y);
    /** @type {(box: Area, towards: Point, side: number) => Point} */
    const port = (box, towards, side) => {
      const reach = box.width / 2 - 18;
      const shift = Math.max(-reach, Math.min((towards.x - box.x) / 3, reach));
      return { x: box.x + shift, y: box.y + (side * box.height) / 2 };
    };
    if (!placed.has(link)) return { points: [port(from, to, down), port(to, from, -down)] };
    const edge = graph.edge(`b${link.from}`, `b${link.to}`);
    const bends = edge.points.slice(1, -1);
    const points = [port(from, bends[0], down), ...bends, port(to, bends[bends.length - 1], -down)];
    return link.label ? { points, label: edge } : { points };
  });
  return { ...graph.graph(), boxes, routes };
}
