// A field for the shape of each input.
import { element } from "../picture/dom.js";

export class ShapeFields {
  /**
   * @param {HTMLElement} list
   * @param {() => void} onEdit
   */
  constructor(list, onEdit) {
    this.list = list;
    this.onEdit = onEdit;
    /** @type {Map<string, string>} The values of --shape. */
    this.edited = new Map();
    /** @type {Map<string, { row: HTMLElement, type: HTMLElement, field: HTMLInputElement }>} */
    this.rows = new Map();
  }

  clear() {
    this.edited.clear();
    this.show([]);
  }

  /** @param {string} name */
  rowFor(name) {
    const type = element("span", { class: "type" });
    const field = element("input", { class: "name", spellcheck: "false", autocapitalize: "off" });
    field.addEventListener("change", () => {
      const sizes = field.value.replace(/\s/g, "");
      if (sizes) this.edited.set(name, sizes);
      else this.edited.delete(name);
      field.classList.toggle("edited", sizes !== "");
      this.onEdit();
    });
    const label = element("label", {}, element("span", { class: "name" }, name), type, field);
    return { row: element("li", {}, label), type, field };
  }

  /**
   * Rows that stay are kept, and so is the focus and what is being typed.
   * @param {Endpoint[]} inputs
   */
  show(inputs) {
    const before = this.rows;
    this.rows = new Map(inputs.map(({ name }) => [name, before.get(name) || this.rowFor(name)]));
    for (const [name, { row }] of before) if (!this.rows.has(name)) row.remove();
    for (const name of this.edited.keys()) if (!this.rows.has(name)) this.edited.delete(name);
    [...this.rows.values()].forEach(({ row, type, field }, place) => {
      const { name, dtype, shape } = inputs[place];
      if (this.list.children[place] !== row) this.list.insertBefore(row, this.list.children[place]);
      type.textContent = dtype;
      field.placeholder = shape ? "a scalar" : "rank unknown; [] is a scalar";
      const isBeingTyped = field.value !== field.defaultValue && field.value !== "";
      if (this.edited.has(name) || (isBeingTyped && document.activeElement === field)) return;
      field.value = field.defaultValue = (shape || []).join(", ");
    });
  }
}
