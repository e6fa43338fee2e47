// The picture of a model. It shows one scope at a time, so its cost does not grow with the model.
import { Canvas } from "./canvas.js";
import { nodeDetails, tensorDetails, tensorList } from "./details.js";
import { button, counted, element } from "./dom.js";
import { layOut } from "./layout.js";
import { buildScene } from "./scene.js";
import { buildScopes, trailTo } from "./scopes.js";

/**
 * The nodes that a conversion with these cuts would need.
 * @param {Drawing} drawing
 * @param {Cuts} cuts
 */
function nodesWithin({ nodes, tensors }, cuts) {
  if (cuts.inputs.length + cuts.outputs.length === 0) return new Set(nodes.keys());
  const kept = new Set(
    cuts.outputs.length > 0
      ? tensors.filter(({ name }) => cuts.outputs.includes(name)).map(({ producer }) => producer)
      : [...nodes.keys()].filter((node) => nodes[node].kind === "output"),
  );
  kept.delete(-1);
  for (const node of kept) {
    for (const { name, producer } of nodes[node].inputs.map((place) => tensors[place])) {
      if (producer >= 0 && !cuts.inputs.includes(name)) kept.add(producer);
    }
  }
  return kept;
}

export class Graph {
  /**
   * @param {HTMLElement} home
   * @param {Drawing} drawing
   * @param {Cuts} cuts It changes them as the user chooses.
   * @param {() => void} onCut
   */
  constructor(home, drawing, cuts, onCut) {
    this.drawing = drawing;
    this.cuts = cuts;
    this.onCut = onCut;
    this.scopes = buildScopes(drawing.nodes);
    this.trail = [this.scopes.root];
    /** @type {Map<Box, HTMLElement>} */
    this.boxes = new Map();
    /** @type {Map<Link, HTMLElement>} */
    this.labels = new Map();
    /** @type {HTMLElement | undefined} */
    this.selected = undefined;
    this.canvas = new Canvas();
    this.crumbs = element("nav", { class: "crumbs", "aria-label": "Scopes" });
    this.chips = element("div", { class: "chips" });
    this.card = element("section", { class: "card", "aria-label": "Details", tabindex: "-1" });
    const tools = element(
      "div",
      { class: "tools" },
      this.crumbs,
      this.searchField(),
      button({ "aria-label": "Zoom out" }, () => this.canvas.zoom(1 / 1.3), "−"),
      button({ "aria-label": "Zoom in" }, () => this.canvas.zoom(1.3), "+"),
    );
    const whole = element(
      "div",
      { class: "graph" },
      tools,
      this.chips,
      this.canvas.pane,
      this.card,
    );
    whole.addEventListener("keydown", ({ key }) => key === "Escape" && this.back());
    home.replaceChildren(whole);
    this.open(this.trail);
    const refused = [...this.boxes].find(([box]) => box.reason);
    if (refused) this.canvas.centre(refused[1]);
  }

  /**
   * Goes to where the user was in an earlier picture of the same nodes, unless one is now refused.
   * @param {Graph} earlier
   */
  resume(earlier) {
    const { nodes, report } = this.drawing;
    if (report.obstacles.length > 0 || nodes.length !== earlier.drawing.nodes.length) return;
    const [first] = earlier.trail[earlier.trail.length - 1].nodes;
    const trail = trailTo(this.scopes.root, this.scopes.leaves[first] || this.scopes.root);
    if (earlier.trail.length > 1) this.open(trail.slice(0, earlier.trail.length));
    this.canvas.setScale(earlier.canvas.scale);
    this.canvas.pane.scrollTo(earlier.canvas.position);
  }

  /** Each Enter goes to the next node that has the text in its name or op. */
  searchField() {
    const label = "Find a node";
    const field = element("input", { type: "search", placeholder: label, "aria-label": label });
    const status = element("span", { class: "hint", role: "status" });
    let turn = 0;
    field.addEventListener("input", () => {
      turn = 0;
      status.textContent = "";
    });
    field.addEventListener("keydown", ({ key }) => {
      if (key !== "Enter") return;
      const { nodes } = this.drawing;
      const wanted = field.value.trim().toLowerCase();
      const found = [...nodes.keys()].filter((node) =>
        `${nodes[node].path} ${nodes[node].op}`.toLowerCase().includes(wanted),
      );
      status.textContent = found.length
        ? `${(turn % found.length) + 1} of ${found.length}`
        : "none";
      if (found.length > 0) this.reveal(found[turn++ % found.length]);
      field.focus();
    });
    return element("div", { class: "search" }, status, field);
  }

  /** @param {Scope[]} trail The last is shown. */
  open(trail) {
    this.trail = trail;
    const scope = trail[trail.length - 1];
    this.crumbs.replaceChildren(
      ...trail
        .slice(0, -1)
        .map(({ label }, at) => button({ class: "link" }, () => this.leave(at), label)),
      element("strong", {}, scope.label),
      element("span", { class: "hint" }, counted(scope.nodes.length, "node")),
    );
    const scene = buildScene(this.drawing, this.scopes.leaves, scope);
    const layout = layOut(scene);
    this.select(undefined, []);
    this.canvas.clear(layout);
    this.boxes = new Map(scene.boxes.map((box, at) => [box, this.addBox(box, layout.boxes[at])]));
    this.labels = new Map();
    scene.links.forEach((link, at) => {
      const area = layout.routes[at].label;
      if (area) this.labels.set(link, this.addLabel(link, area));
    });
    this.canvas.finish();
    this.markCuts();
  }

  /** @param {number} level Of the trail, to go back to. */
  leave(level) {
    const left = this.trail[level + 1];
    this.open(this.trail.slice(0, level + 1));
    this.focusOn(left);
  }

  back() {
    const { selected } = this;
    if (selected) {
      this.select(undefined, []);
      selected.focus();
    } else if (this.trail.length > 1) {
      this.leave(this.trail.length - 2);
    }
  }

  /** @param {Scope} scope One that is on show. */
  focusOn(scope) {
    const [, item] = [...this.boxes].filter(([box]) => box.scope === scope && !box.isOutside)[0];
    this.canvas.centre(item);
    item.focus();
    return item;
  }

  /** @param {number} node */
  reveal(node) {
    const leaf = this.scopes.leaves[node];
    const trail = trailTo(this.scopes.root, leaf);
    if (trail[trail.length - 1] !== this.trail[this.trail.length - 1]) this.open(trail);
    this.selectNode(this.focusOn(leaf), node);
  }

  /**
   * What reveals the node that an obstacle names, if it is drawn.
   * @param {string} op
   * @param {string} name
   */
  finder(op, name) {
    const node = this.drawing.nodes.findIndex(
      (each) => each.op === op && each.obstacles.length > 0 && `/${each.path}`.endsWith(`/${name}`),
    );
    return node < 0 ? undefined : () => this.reveal(node);
  }

  /**
   * @param {Box} box
   * @param {Area} area
   * @returns {HTMLElement}
   */
  addBox({ scope, isOutside, title, subtitle, reason }, area) {
    const [node] = scope.nodes;
    const inner = scope.children.length > 0 ? "scope" : this.drawing.nodes[node].kind;
    const kind = isOutside ? "outside" : inner;
    const act = () => {
      if (kind === "outside") return this.reveal(node);
      if (kind !== "scope") return this.selectNode(item, node);
      this.open([...this.trail, scope]);
      this.canvas.items[0].focus();
    };
    const lines = Object.entries({ title, subtitle, reason }).filter(([, text]) => text);
    const item = this.canvas.add(
      area,
      {
        class: `box ${kind}${reason ? " refused" : ""}`,
        title: lines.map(([, text]) => text).join("\n"),
      },
      act,
      ...lines.map(([role, text]) => element("span", { class: role }, text)),
    );
    return item;
  }

  /**
   * @param {Link} link
   * @param {Area} area
   * @returns {HTMLElement}
   */
  addLabel({ tensors, label }, area) {
    const name = tensors.length === 1 ? this.drawing.tensors[tensors[0]].name : label;
    const act = () => {
      if (tensors.length === 1) return this.selectTensor(item, tensors[0]);
      this.select(
        item,
        tensorList(label, this.drawing, tensors, (each) => this.selectTensor(item, each)),
      );
    };
    const item = this.canvas.add(area, { class: "tensor", title: name }, act, label);
    return item;
  }

  /**
   * @param {HTMLElement | undefined} item
   * @param {HTMLElement[]} details
   */
  select(item, details) {
    if (this.selected) this.selected.classList.remove("selected");
    this.selected = item;
    this.card.hidden = !item;
    if (!item) return;
    item.classList.add("selected");
    const close = button({ class: "close", "aria-label": "Close" }, () => this.back(), "×");
    this.card.replaceChildren(...details, close);
    this.card.focus();
    const [place, cover] = [item.getBoundingClientRect(), this.card.getBoundingClientRect()];
    if (place.right > cover.left && place.bottom > cover.top) this.canvas.centre(item);
  }

  /**
   * @param {HTMLElement} item
   * @param {number} node
   */
  selectNode(item, node) {
    const { drawing } = this;
    this.select(
      item,
      nodeDetails(drawing, drawing.nodes[node], (each) => this.selectTensor(item, each)),
    );
  }

  /**
   * @param {HTMLElement} item
   * @param {number} place
   */
  selectTensor(item, place) {
    const tensor = this.drawing.tensors[place];
    this.select(
      item,
      tensorDetails(this.drawing, tensor, this.cuts, (side) => this.toggleCut(side, tensor.name)),
    );
  }

  /**
   * @param {keyof Cuts} side
   * @param {string} name
   */
  toggleCut(side, name) {
    const place = this.cuts[side].indexOf(name);
    if (place < 0) this.cuts[side].push(name);
    else this.cuts[side].splice(place, 1);
    const item = this.selected || this.canvas.items[0];
    this.select(undefined, []);
    item.focus({ preventScroll: true });
    this.markCuts();
    this.onCut();
  }

  markCuts() {
    const { drawing, cuts } = this;
    const kept = nodesWithin(drawing, cuts);
    const names = new Set([...cuts.inputs, ...cuts.outputs]);
    for (const [{ scope }, item] of this.boxes) {
      item.classList.toggle("dropped", !scope.nodes.some((node) => kept.has(node)));
    }
    for (const [{ tensors }, item] of this.labels) {
      item.classList.toggle(
        "cut",
        tensors.some((place) => names.has(drawing.tensors[place].name)),
      );
    }
    /** @type {(side: keyof Cuts, verb: string) => HTMLElement[]} */
    const chips = (side, verb) =>
      cuts[side].map((name) =>
        button({ title: "Undo this cut" }, () => this.toggleCut(side, name), `${verb} at ${name}`),
      );
    this.chips.replaceChildren(...chips("inputs", "Starts"), ...chips("outputs", "Stops"));
  }
}
