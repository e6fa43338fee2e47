// What the page, its worker and core/tasks.cc say to each other.

interface Target {
  name: string;
  /** Empty if the result is a folder. */
  extension: string;
  /** The first is the format's own. */
  runtimes: { name: string; title: string }[];
}

interface PlacedFile {
  path: string;
  file: File;
}

interface Tasks {
  targets: { request: {}; result: Target[] };
  /** Gives the paths of all files, after unpacking any `zip` into `folder`. */
  load: {
    request: { files: PlacedFile[]; zip: string; folder: string; mostBytes: number };
    result: string[];
  };
  signatures: { request: { words: string[] }; result: string[] };
  draw: { request: { words: string[] }; result: Drawing };
  convert: { request: { words: string[] }; result: { report: ModelReport; file: File } };
}

type Progress = { step: string; done: number };
