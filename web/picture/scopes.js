// Groups nodes by the slashes in their names, so that no group has more than can be laid out.

const MOST_CHILDREN = 200;
const DEEPEST_SCOPE = 24;

/** @typedef {{ own: number[], inner: Map<string, NameTree> }} NameTree */

/** @param {number[]} nodes */
const lastOf = (nodes) => nodes[nodes.length - 1];

/**
 * @param {string} label
 * @param {Scope[]} children
 * @returns {Scope}
 */
function scopeOf(label, children) {
  const nodes = children.flatMap((child) => child.nodes).sort((a, b) => a - b);
  const scope = { label, nodes, children };
  for (const child of children) child.parent = scope;
  return scope;
}

/**
 * Nodes come in an order in which they can run, so neighbours in it belong together.
 * @param {Scope[]} children
 * @returns {Scope[]}
 */
function inStretches(children) {
  if (children.length <= MOST_CHILDREN) return children;
  const size = Math.min(Math.ceil(Math.sqrt(2 * children.length)), MOST_CHILDREN);
  const stretches = [];
  for (let first = 0; first < children.length; first += size) {
    const part = children.slice(first, first + size);
    const names = part.flatMap(({ label }) => label.split(" … "));
    const label = `${names[0]} … ${names[names.length - 1]}`;
    stretches.push(part.length === 1 ? part[0] : scopeOf(label, part));
  }
  return inStretches(stretches);
}

/**
 * @param {string} label
 * @param {NameTree} tree
 * @returns {Scope[]}
 */
function childrenOf(label, { own, inner }) {
  /** @type {Scope[]} */
  const children = own.map((node) => ({ label, nodes: [node], children: [] }));
  for (const [name, tree] of inner) {
    const within = childrenOf(name, tree);
    if (within.length === 1 && tree.own.length === 0)
      within[0].label = `${name}/${within[0].label}`;
    children.push(within.length === 1 ? within[0] : scopeOf(name, within));
  }
  return inStretches(children.sort((a, b) => lastOf(a.nodes) - lastOf(b.nodes)));
}

/**
 * The whole model, and the scope that each node alone is.
 * @param {SourceNode[]} nodes
 */
export function buildScopes(nodes) {
  /** @type {NameTree} */
  const names = { own: [], inner: new Map() };
  /** @type {Record<string, Scope[]>} */
  const ends = { input: [], output: [] };
  nodes.forEach(({ kind, path }, node) => {
    if (kind !== "op") {
      ends[kind].push({ label: path, nodes: [node], children: [] });
      return;
    }
    const steps = path.split("/").filter((step) => step !== "");
    steps.push(steps.splice(Math.min(steps.length - 1, DEEPEST_SCOPE)).join("/"));
    let tree = names;
    for (const step of steps) {
      const next = tree.inner.get(step) || { own: [], inner: new Map() };
      tree.inner.set(step, next);
      tree = next;
    }
    tree.own.push(node);
  });
  const parts = [inStretches(ends.input), childrenOf("", names), inStretches(ends.output)];
  const root = scopeOf("Model", parts.flat());

  /** @type {Scope[]} */
  const leaves = [];
  /** @param {Scope} scope */
  const collect = (scope) => {
    if (scope.children.length === 0) leaves[scope.nodes[0]] = scope;
    scope.children.forEach(collect);
  };
  root.children.forEach(collect);
  return { root, leaves };
}

/**
 * The children of a scope. One that holds most of it, as the call around a SavedModel does, gives
 * way to its own.
 * @param {Scope} scope
 */
export function shownIn(scope) {
  let shown = scope.children;
  for (;;) {
    const room = MOST_CHILDREN * 1.25 - shown.length;
    const groups = shown.filter((child) => child.children.length > 0);
    const most = groups.find((group) => 2 * group.nodes.length > scope.nodes.length);
    if (!most || most.children.length > room) return shown;
    shown = shown.flatMap((child) => (child === most ? child.children : [child]));
  }
}

/**
 * The scopes to open, from the whole model on, until `wanted` is on show.
 * @param {Scope} root
 * @param {Scope} wanted
 */
export function trailTo(root, wanted) {
  const around = new Set();
  for (let scope = wanted.parent; scope; scope = scope.parent) around.add(scope);
  const trail = [];
  for (let next = /** @type {Scope | undefined} */ (root); next; ) {
    trail.push(next);
    next = shownIn(next).find((child) => around.has(child));
  }
  return trail;
}
