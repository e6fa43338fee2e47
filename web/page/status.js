// The part of the page that tells of work under way, of problems and of the result.
import { byId, element } from "../picture/dom.js";
import { obstacleList } from "../picture/obstacles.js";

const convertButton = byId("convert", HTMLButtonElement);
const download = byId("download", HTMLAnchorElement);
const problems = byId("problems", HTMLElement);
const progress = byId("progress", HTMLProgressElement);
const statusLine = byId("status", HTMLElement);
const work = byId("work", HTMLElement);

/** @param {Progress} news */
export function showProgress({ step, done }) {
  progress.value = done;
  statusLine.textContent = `${step[0].toUpperCase()}${step.slice(1)}…`;
}

/** Also takes back the last result, which is of other choices. */
export function showWork() {
  const hadFocus = document.activeElement === download;
  if (download.href) URL.revokeObjectURL(download.href);
  download.removeAttribute("href");
  download.hidden = true;
  convertButton.hidden = false;
  if (hadFocus) convertButton.focus();
  progress.removeAttribute("value");
  statusLine.textContent = "";
  work.hidden = false;
  byId("main", HTMLElement).setAttribute("aria-busy", "true");
}

/** @param {string} text */
export function showRest(text) {
  if (work.contains(document.activeElement)) convertButton.focus();
  work.hidden = true;
  statusLine.textContent = text;
  byId("main", HTMLElement).setAttribute("aria-busy", "false");
}

/**
 * @param {Obstacle[]} obstacles
 * @param {Parameters<typeof obstacleList>[1]} finder
 */
export function showObstacles(obstacles, finder) {
  problems.replaceChildren(...obstacleList(obstacles, finder));
  convertButton.setAttribute("aria-disabled", String(obstacles.length > 0));
}

/** @param {string} message */
export function showError(message) {
  problems.replaceChildren(element("li", { class: "obstacle" }, message));
  convertButton.setAttribute("aria-disabled", "false");
}

/** @param {File} file */
export function offerDownload(file) {
  const [unit, size] = file.size < 1e6 ? ["kB", file.size / 1e3] : ["MB", file.size / 1e6];
  download.href = URL.createObjectURL(file);
  download.download = file.name;
  download.textContent = `Download ${file.name} (${size.toFixed(1)} ${unit})`;
  download.hidden = false;
  download.focus();
  convertButton.hidden = true;
}
