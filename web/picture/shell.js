/**
 * The words as a POSIX shell must be given them.
 * @param {string[]} words
 */
export function commandLine(words) {
  const isPlain = /^[\w@+:,./-][\w@+:,./=-]*$/;
  return words
    .map((word) => (isPlain.test(word) ? word : `'${word.split("'").join("'\\''")}'`))
    .join(" ");
}

/**
 * @param {string} name
 * @param {string} value
 */
export function flag(name, value) {
  return value.startsWith("-") ? [`${name}=${value}`] : [name, value];
}

/** @param {Cuts} cuts */
export function cutFlags({ inputs, outputs }) {
  return [
    ...(inputs.length > 0 ? flag("--inputs", inputs.join(",")) : []),
    ...(outputs.length > 0 ? flag("--outputs", outputs.join(",")) : []),
  ];
}
