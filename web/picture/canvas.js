// A scene that is laid out, as buttons over lines, in a pane that scrolls and zooms.
import { button, element } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";

/** @param {Point[]} points */
function curveThrough(points) {
  const steps = points.slice(1).map(({ x, y }, before) => {
    const middle = (points[before].y + y) / 2;
    return `C${points[before].x},${middle} ${x},${middle} ${x},${y}`;
  });
  const end = points[points.length - 1];
  const back = points[points.length - 2].y < end.y ? -5 : 5;
  return `M${points[0].x},${points[0].y}${steps.join("")}m-4,${back}l4,${-back}l4,${back}`;
}

/** @param {Layout} layout */
function linesOf({ width, height, routes }) {
  const lines = document.createElementNS(SVG, "svg");
  lines.setAttribute("width", String(width));
  lines.setAttribute("height", String(height));
  lines.setAttribute("aria-hidden", "true");
  for (const isFar of [true, false]) {
    const chosen = routes.filter(({ points }) => (points.length === 2) === isFar);
    const path = document.createElementNS(SVG, "path");
    path.setAttribute("class", isFar ? "far" : "near");
    path.setAttribute("d", chosen.map(({ points }) => curveThrough(points)).join(""));
    lines.append(path);
  }
  return lines;
}

export class Canvas {
  constructor() {
    this.plane = element("div", { class: "plane" });
    this.sheet = element("div", { class: "sheet" }, this.plane);
    this.pane = element(
      "div",
      { class: "pane", role: "group", "aria-label": "The graph. Arrow keys move through it." },
      this.sheet,
    );
    this.size = { width: 0, height: 0 };
    this.scale = 1;
    /** The pane forgets it once it leaves the page. */
    this.position = { left: 0, top: 0 };
    this.pane.addEventListener("scroll", () => {
      this.position = { left: this.pane.scrollLeft, top: this.pane.scrollTop };
    });
    /** @type {HTMLElement[]} From top to bottom. */
    this.items = [];
    this.pane.addEventListener("keydown", (event) => this.step(event));
    this.pane.addEventListener("focusin", ({ target }) => {
      for (const item of this.items) item.tabIndex = item === target ? 0 : -1;
    });
    this.pane.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.zoom(event.deltaY < 0 ? 1.1 : 1 / 1.1);
    });
    this.pane.addEventListener("pointermove", (event) => {
      const isDragging = event.pointerType === "mouse" && event.buttons === 1;
      if (isDragging) this.pane.scrollBy(-event.movementX, -event.movementY);
    });
  }

  /**
   * Starts anew, with the lines of this layout.
   * @param {Layout} layout
   */
  clear(layout) {
    this.plane.replaceChildren(linesOf(layout));
    this.items = [];
    this.size = layout;
    this.setScale(Math.max(Math.min(this.pane.clientWidth / (layout.width || 1), 1), 0.7));
  }

  /**
   * @param {Area} area
   * @param {Record<string, string>} attributes
   * @param {() => void} action
   * @param {(Node | string)[]} children
   */
  add({ x, y, width, height }, attributes, action, ...children) {
    const item = button({ tabindex: "-1", ...attributes }, action, ...children);
    const [left, top] = [x - width / 2, y - height / 2];
    for (const [name, pixels] of Object.entries({ left, top, width, height })) {
      item.style.setProperty(name, `${pixels}px`);
    }
    this.items.push(item);
    return item;
  }

  /** Shows what was added. Its order is that of the keys and of a screen reader. */
  finish() {
    /** @type {(item: HTMLElement) => number} */
    const row = ({ style }) => Math.round(parseFloat(style.top) + parseFloat(style.height) / 2);
    this.items.sort(
      (a, b) => row(a) - row(b) || parseFloat(a.style.left) - parseFloat(b.style.left),
    );
    this.plane.append(...this.items);
    if (this.items.length === 0) return;
    this.items[0].tabIndex = 0;
    this.centre(this.items[0]);
  }

  /** @param {HTMLElement} item */
  centre({ offsetLeft, offsetTop, offsetWidth }) {
    this.pane.scrollTo(
      (offsetLeft + offsetWidth / 2) * this.scale - this.pane.clientWidth / 2,
      offsetTop * this.scale - this.pane.clientHeight / 3,
    );
  }

  /** @param {KeyboardEvent} event */
  step(event) {
    const now = this.items.findIndex((item) => item === document.activeElement);
    /** @type {Record<string, number | undefined>} */
    const places = {
      ArrowDown: now + 1,
      ArrowRight: now + 1,
      ArrowUp: now - 1,
      ArrowLeft: now - 1,
      Home: 0,
      End: this.items.length - 1,
    };
    const place = places[event.key];
    if (place === undefined || event.altKey) return;
    event.preventDefault();
    if (this.items[place]) this.items[place].focus();
  }

  /** @param {number} factor */
  zoom(factor) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.pane;
    const before = this.scale;
    this.setScale(Math.max(Math.min(before * factor, 2), 0.1));
    const change = this.scale / before;
    this.pane.scrollTo(
      (scrollLeft + clientWidth / 2) * change - clientWidth / 2,
      (scrollTop + clientHeight / 2) * change - clientHeight / 2,
    );
  }

  /** @param {number} scale */
  setScale(scale) {
    this.scale = scale;
    this.plane.style.transform = `scale(${scale})`;
    this.sheet.style.width = `${this.size.width * scale}px`;
    this.sheet.style.height = `${this.size.height * scale}px`;
  }
}
