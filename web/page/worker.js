// Holds the model's files, and runs the core on them. It is asked one thing at a time.
import createCore from "./core.js";

/** @typedef {import("./core.js").Core} Core */

const HOME = "/files";
const started = createCore().then(withDoublingFiles);

/**
 * Emscripten grows a file by an eighth at a time, and so copies a large result nine times over.
 * @param {Core} core
 */
function withDoublingFiles(core) {
  const storage = core.FS.filesystems.MEMFS;
  const grow = storage.expandFileStorage;
  storage.expandFileStorage = (node, size) => {
    const capacity = node.contents ? node.contents.length : 0;
    if (size > capacity) grow(node, Math.max(size, 2 * capacity));
  };
  return core;
}

/**
 * @param {Core} core
 * @param {object} request
 */
function answer(core, request) {
  return JSON.parse(
    core.answer(JSON.stringify(request), (step, done) => postMessage({ step, done })),
  );
}

/**
 * @param {Core["FS"]} files
 * @param {string} prefix
 * @returns {string[]}
 */
function pathsUnder(files, prefix) {
  return files
    .readdir(`${HOME}/${prefix}`)
    .filter((name) => name !== "." && name !== "..")
    .map((name) => prefix + name)
    .flatMap((path) => (files.isDir(files.stat(path).mode) ? pathsUnder(files, `${path}/`) : path));
}

/**
 * @param {Core} core
 * @param {Tasks["load"]["request"]} request
 */
async function load(core, { files, zip, folder, mostBytes }) {
  core.FS.mkdirTree(HOME);
  core.FS.chdir(HOME);
  for (const [place, { path, file }] of files.entries()) {
    postMessage({ step: "loading", done: place / files.length });
    core.FS.mkdirTree(`${HOME}/${path.slice(0, path.lastIndexOf("/") + 1)}`);
    core.FS.writeFile(path, new Uint8Array(await file.arrayBuffer()), { canOwn: true });
  }
  const unpacked = zip ? answer(core, { task: "unzip", zip, folder, mostBytes }) : {};
  return "error" in unpacked ? unpacked : { result: pathsUnder(core.FS, "") };
}

/**
 * @param {Core} core
 * @param {Tasks["convert"]["request"]} request
 */
function convert(core, request) {
  const reply = answer(core, request);
  if ("error" in reply) return reply;
  const { report, download } = reply.result;
  const name = download.slice(download.lastIndexOf("/") + 1);
  const file = new File([core.FS.readFile(download)], name, { type: "application/octet-stream" });
  core.FS.unlink(download);
  return { result: { report, file } };
}

onmessage = async ({ data }) => {
  try {
    const core = await started;
    const run = data.task === "load" ? load : data.task === "convert" ? convert : answer;
    postMessage(await run(core, data));
  } catch (error) {
    // The core answers with its own errors, so this one has left it in no known state.
    postMessage({
      crash: error instanceof Object && "message" in error ? error["message"] : String(error),
    });
  }
};
