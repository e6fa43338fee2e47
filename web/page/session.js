// One model and the user's choices for it.
import { byId, element, endpointRow } from "../picture/dom.js";
import { Graph } from "../picture/graph.js";
import { commandLine } from "../picture/shell.js";
import { asPath, wordsFor } from "./command.js";
import { outputFor } from "./models.js";
import { ShapeFields } from "./shapes.js";
import { offerDownload, showObstacles } from "./status.js";
import { chosenTarget } from "./targets.js";

const picture = byId("picture", HTMLElement);
const signatureMenu = byId("signature", HTMLSelectElement);

/** @typedef {{ paths: string[], zip: string, folder: string }} Contents */

export class Session {
  /**
   * @param {import("./engine.js").Engine} engine
   * @param {Contents} contents
   * @param {string} model
   * @param {() => void} onChange
   */
  constructor(engine, contents, model, onChange) {
    this.engine = engine;
    this.contents = contents;
    this.model = model;
    this.onChange = onChange;
    this.shapes = new ShapeFields(byId("inputs", HTMLElement), onChange);
    /** @type {Cuts} */
    this.cuts = { inputs: [], outputs: [] };
    /** @type {Graph | undefined} */
    this.graph = undefined;
    /** The words that the graph was drawn for. */
    this.drawnFor = "";
    this.knowsSignatures = false;
    for (const id of ["inputs", "signature"]) byId(id, HTMLElement).replaceChildren();
    byId("signature-row", HTMLElement).hidden = true;
    this.startOver();
  }

  /** Shapes and cuts belong to one signature. */
  startOver() {
    this.shapes.clear();
    this.cuts = { inputs: [], outputs: [] };
    this.graph = undefined;
    this.drawnFor = "";
    for (const id of ["outputs", "notes", "picture"]) byId(id, HTMLElement).replaceChildren();
  }

  /** @returns {import("./command.js").Choices} */
  choices() {
    const { target, runtime } = chosenTarget();
    const isImplied = signatureMenu.length < 2 || signatureMenu.value === "serving_default";
    return {
      model: this.model,
      output: outputFor(this.model, target, this.contents.paths),
      target,
      runtime,
      signature: isImplied ? "" : signatureMenu.value,
      shapes: this.shapes.edited,
      cuts: this.cuts,
      more: byId("flags", HTMLInputElement).value,
    };
  }

  /** The words of the conversion, which it also shows. */
  words() {
    const { zip, folder } = this.contents;
    const words = wordsFor(this.choices());
    const commands = zip ? [["unzip", asPath(zip), "-d", asPath(folder)], words] : [words];
    byId("command", HTMLElement).textContent = commands.map(commandLine).join("\n");
    return words;
  }

  async listSignatures() {
    const keys = await this.engine.run("signatures", { words: this.words() });
    signatureMenu.replaceChildren(...keys.map((key) => element("option", { value: key }, key)));
    // The second is a Hub module's.
    signatureMenu.value =
      ["serving_default", "default"].find((key) => keys.includes(key)) || keys[0];
    byId("signature-row", HTMLElement).hidden = keys.length < 2;
    this.knowsSignatures = true;
  }

  /** The picture is of the whole model, so that further cuts can be chosen. */
  async drawWhole() {
    const choices = this.choices();
    const shapes = new Map(
      [...choices.shapes].filter(([name]) => !this.cuts.inputs.includes(name)),
    );
    const words = wordsFor({ ...choices, shapes, cuts: { inputs: [], outputs: [] } });
    if (this.graph && this.drawnFor === commandLine(words)) return this.graph.drawing.report;
    const drawing = await this.engine.run("draw", { words });
    const earlier = this.graph;
    this.graph = new Graph(picture, drawing, this.cuts, () => this.followCuts());
    if (earlier) this.graph.resume(earlier);
    this.drawnFor = commandLine(words);
    return drawing.report;
  }

  /** The shape of a cut goes with it. */
  followCuts() {
    const own = this.graph ? this.graph.drawing.report.inputs.map(({ name }) => name) : [];
    for (const name of this.shapes.edited.keys()) {
      if (!own.includes(name) && !this.cuts.inputs.includes(name)) this.shapes.edited.delete(name);
    }
    this.onChange();
  }

  async describe() {
    if (!this.knowsSignatures) await this.listSignatures();
    const words = this.words();
    const whole = await this.drawWhole();
    const isCut = this.cuts.inputs.length + this.cuts.outputs.length > 0;
    this.showReport(isCut ? (await this.engine.run("draw", { words })).report : whole);
    this.words();
  }

  async convert() {
    const { report, file } = await this.engine.run("convert", { words: this.words() });
    this.showReport(report);
    offerDownload(file);
  }

  /** @param {ModelReport} report */
  showReport({ inputs, outputs, notes, obstacles }) {
    this.shapes.show(inputs);
    byId("outputs", HTMLElement).replaceChildren(...outputs.map(endpointRow));
    byId("notes", HTMLElement).replaceChildren(...notes.map((note) => element("li", {}, note)));
    showObstacles(obstacles, (op, name) => this.graph && this.graph.finder(op, name));
  }
}
