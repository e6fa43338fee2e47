// From the user's choices to the words of a command.
import { cutFlags, flag } from "../picture/shell.js";
import { Problem } from "./engine.js";

/**
 * @typedef {object} Choices
 * @property {string} model
 * @property {string} output
 * @property {Target} target
 * @property {string} runtime Empty for the format's own.
 * @property {string} signature Empty for the default.
 * @property {Map<string, string>} shapes
 * @property {Cuts} cuts
 * @property {string} more As it was typed.
 */

/**
 * Splits and unquotes as a shell does, but expands nothing.
 * @param {string} text
 */
function wordsIn(text) {
  const piece = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^\s'"\\])/gs;
  const word = new RegExp(`(?:${piece.source})+`, "gs");
  if (text.replace(word, "").trim()) throw new Problem("More flags: a quote is not closed.");
  return (text.match(word) || []).map((quoted) =>
    quoted.replace(piece, (_, single = "", double = "", escaped = "", plain = "") =>
      [single, double.replace(/\\(["$\\`])/g, "$1"), escaped, plain].join(""),
    ),
  );
}

/**
 * One that begins with a dash would be taken for a flag.
 * @param {string} path
 */
export const asPath = (path) => (path.startsWith("-") ? `./${path}` : path);

/** @param {Choices} choices */
export function wordsFor({ model, output, target, runtime, signature, shapes, cuts, more }) {
  return [
    ...["tensorferry", "convert", asPath(model), "-o", asPath(output)],
    ...(target.extension ? [] : ["--to", target.name]),
    ...(runtime ? ["--for", runtime] : []),
    ...(signature ? flag("--signature", signature) : []),
    ...cutFlags(cuts),
    ...[...shapes].flatMap(([name, sizes]) => flag("--shape", `${name}=${sizes}`)),
    ...wordsIn(more),
  ];
}
