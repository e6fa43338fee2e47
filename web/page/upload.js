// From what is dropped or picked to files with paths.
import { Problem } from "./engine.js";

// The core has 4 GB, for a model, what it unpacks to and the weights that it folds.
const MOST_BYTES = 1e9;
const MOST_FILES = 10000;

/**
 * Whether a file manager, an archiver or git put it there.
 * @param {string} path
 */
export function isLitter(path) {
  return path.split("/").some((name) => name.startsWith(".") || name === "__MACOSX");
}

/** @param {number} count */
function requireFew(count) {
  if (count <= MOST_FILES) return;
  throw new Problem(
    `That is more than ${MOST_FILES.toLocaleString("en")} files. Give only the model's own folder.`,
  );
}

/** @param {string} path */
const hasLitterInside = (path) => isLitter(path.split("/").slice(1).join("/"));

/**
 * @param {FileSystemEntry} entry
 * @param {PlacedFile[]} files
 */
async function addEntry(entry, files) {
  const path = entry.fullPath.slice(1);
  if (hasLitterInside(path)) return;
  if (entry.isFile) {
    const source = /** @type {FileSystemFileEntry} */ (entry);
    files.push({ path, file: await new Promise((done, fail) => source.file(done, fail)) });
    return requireFew(files.length);
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((done, fail) => reader.readEntries(done, fail));
    if (batch.length === 0) return;
    for (const inner of batch) await addEntry(inner, files);
  }
}

/** @param {DataTransfer} transfer */
export async function droppedFiles(transfer) {
  // The list is emptied as soon as the event is over.
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() || []);
  /** @type {PlacedFile[]} */
  const files = [];
  for (const entry of entries) await addEntry(entry, files);
  return files;
}

/** @param {HTMLInputElement} input */
export function pickedFiles(input) {
  return [...(input.files || [])]
    .map((file) => ({ path: file.webkitRelativePath || file.name, file }))
    .filter(({ path }) => !hasLitterInside(path));
}

/**
 * @param {PlacedFile[]} files
 * @returns {Tasks["load"]["request"]}
 */
export function uploadOf(files) {
  if (files.length === 0) throw new Problem("There is no file in that.");
  requireFew(files.length);
  const bytes = files.reduce((sum, { file }) => sum + file.size, 0);
  if (bytes > MOST_BYTES) {
    throw new Problem(
      `That is ${Math.ceil(bytes / 1e7) / 100} GB, and the page takes ${MOST_BYTES / 1e9} GB ` +
        "at most. Use the tensorferry command, which takes larger models.",
    );
  }
  const [zip, folder] = (files.length === 1 && files[0].path.match(/^(.+)\.zip$/i)) || ["", ""];
  return { files, zip, folder, mostBytes: MOST_BYTES };
}
