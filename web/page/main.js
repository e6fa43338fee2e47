// Ties what the user does to the work that follows.
import { byId, element } from "../picture/dom.js";
import { Cancelled, Engine, Problem } from "./engine.js";
import { modelsAmong } from "./models.js";
import { Session } from "./session.js";
import { showError, showObstacles, showProgress, showRest, showWork } from "./status.js";
import { listTargets } from "./targets.js";
import { droppedFiles, pickedFiles, uploadOf } from "./upload.js";

const main = byId("main", HTMLElement);
const modelMenu = byId("model", HTMLSelectElement);
const engine = new Engine(showProgress);
/** @type {Session | undefined} */
let session;
let latestJob = 0;
let isConverting = false;
/** @type {Promise<void>} */
let queue = Promise.resolve();

/** @param {unknown} error */
function report(error) {
  showRest(error instanceof Cancelled ? "Cancelled." : "");
  if (error instanceof Cancelled) return;
  const graph = session && session.graph;
  if (error instanceof Problem && error.obstacles.length > 0) {
    showObstacles(error.obstacles, (op, name) => graph && graph.finder(op, name));
  } else {
    showError(error instanceof Problem ? error.message : String(error));
  }
}

/**
 * Runs a job once those before it are over. Only the newest one's outcome is shown.
 * @param {() => Promise<string | void>} job Gives the status to end with.
 */
function perform(job) {
  const own = ++latestJob;
  if (isConverting) engine.cancel();
  showWork();
  queue = queue.then(job).then(
    (status) => void (own === latestJob && showRest(status || "")),
    (error) => void (own === latestJob && report(error)),
  );
}

function describe() {
  perform(async () => session && session.describe());
}

function convert() {
  if (isConverting || byId("convert", HTMLElement).getAttribute("aria-disabled") === "true") return;
  perform(async () => {
    if (!session) return;
    const start = performance.now();
    isConverting = true;
    await session.convert().finally(() => (isConverting = false));
    return `Converted in ${((performance.now() - start) / 1000).toFixed(2)} s.`;
  });
}

/** @param {PlacedFile[] | Promise<PlacedFile[]>} files */
function open(files) {
  if (session) engine.cancel();
  perform(async () => {
    session = undefined;
    main.classList.add("empty");
    modelMenu.hidden = true;
    byId("flags", HTMLInputElement).value = "";
    showObstacles([], () => undefined);
    const upload = uploadOf(await files);
    if (byId("target", HTMLSelectElement).length === 0)
      listTargets(await engine.run("targets", {}));
    const paths = await engine.load(upload);
    const models = modelsAmong(paths);
    if (models.length === 0) throw new Problem(`There is no file in ${upload.zip}.`);
    modelMenu.replaceChildren(...models.map((path) => element("option", { value: path }, path)));
    modelMenu.hidden = false;
    main.classList.remove("empty");
    session = new Session(engine, { ...upload, paths }, models[0], describe);
    await session.describe();
    return models.length > 1
      ? `Any of ${models.length} files may be the model; choose at the top.`
      : "";
  });
}

modelMenu.addEventListener("change", () =>
  perform(async () => {
    session = session && new Session(engine, session.contents, modelMenu.value, describe);
    return session && session.describe();
  }),
);
byId("signature", HTMLElement).addEventListener("change", () =>
  perform(async () => {
    if (!session) return;
    session.startOver();
    await session.describe();
  }),
);
byId("settings", HTMLElement).addEventListener("change", describe);
byId("convert", HTMLElement).addEventListener("click", convert);
byId("cancel", HTMLElement).addEventListener("click", () => engine.cancel());
byId("copy", HTMLElement).addEventListener("click", () =>
  navigator.clipboard
    .writeText(byId("command", HTMLElement).innerText)
    .then(() => (byId("status", HTMLElement).textContent = "Copied."), report),
);

for (const id of ["files", "folder"]) {
  const input = byId(id, HTMLInputElement);
  byId(`pick-${id}`, HTMLElement).addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    open(pickedFiles(input));
    // So that picking the same file again, once it has changed, counts.
    input.value = "";
  });
}

for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") open(droppedFiles(event.dataTransfer));
  });
}
