// Which paths to offer as the model. The core then judges each by its content.
import { isLitter } from "./upload.js";

const MARKS_A_FOLDER = /(^|\/)(saved_model\.pb(txt)?|tfhub_module\.pb|model\.weights\.(h5|json))$/;
const IS_A_MODEL =
  /(^|\/)model\.json$|\.(h5|hdf5|keras|lite|meta|mlir|mlirbc|onnx|pb|pbtxt|task|tflite)$/i;

/** @param {string} path */
const folderOf = (path) => path.slice(0, path.lastIndexOf("/") + 1);

/**
 * The likeliest first.
 * @param {string[]} paths Of all files.
 */
export function modelsAmong(paths) {
  const own = paths.filter((path) => !isLitter(path)).sort();
  if (own.length <= 1) return own.length === 1 ? own : paths.slice(0, 1);
  // Without its config, such a file holds the weights of an architecture beside it.
  const folders = own
    .filter((path) => MARKS_A_FOLDER.test(path))
    .filter(
      (path) => !path.includes("model.weights.") || own.includes(`${folderOf(path)}config.json`),
    )
    .map(folderOf);
  const files = own
    .filter((path) => IS_A_MODEL.test(path) && !MARKS_A_FOLDER.test(path))
    .filter((path) => !/(^|\/)(fingerprint|keras_metadata)\.pb$/.test(path));
  const found = [...new Set(folders)].map((folder) => folder.slice(0, -1) || ".").concat(files);
  return found.length > 0 ? found : own;
}

/**
 * A name for the result, like the model's and unlike all that is beside it.
 * @param {string} model
 * @param {Target} target
 * @param {string[]} paths
 */
export function outputFor(model, { name, extension }, paths) {
  const steps = model.split("/");
  if (steps[steps.length - 1] === "model.json") steps.pop();
  let stem = (steps.pop() || "").replace(/\.[a-z]\w*$|^\.$/i, "") || "model";
  const ending = extension ? `.${extension}` : `-${name}`;
  const taken = new Set(paths.map((path) => path.split("/")[0]));
  while (taken.has(stem + ending)) stem += "-converted";
  return stem + ending;
}
