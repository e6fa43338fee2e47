// The page's side of the worker.

/** What the user is to be told, as opposed to a fault of the page. */
export class Problem extends Error {
  /**
   * @param {string} message
   * @param {Obstacle[]} obstacles
   */
  constructor(message, obstacles = []) {
    super(message);
    this.obstacles = obstacles;
  }
}

export class Cancelled extends Error {}

export class Engine {
  /** @param {(progress: Progress) => void} onProgress */
  constructor(onProgress) {
    this.onProgress = onProgress;
    this.hasFailed = false;
    this.worker = this.start();
    /** @type {Tasks["load"]["request"] | undefined} What a new worker must be given first. */
    this.upload = undefined;
    this.hasFiles = false;
    /** @type {((reason: Error) => void) | undefined} Ends the task under way. */
    this.abort = undefined;
  }

  /**
   * Ends the task under way, if there is one. Only ending the worker can.
   * @param {Error} reason
   */
  cancel(reason = new Cancelled()) {
    if (!this.abort) return;
    this.abort(reason);
    this.restart();
  }

  /** @param {string} cause */
  crash(cause) {
    this.cancel(new Problem(`The converter stopped: ${cause}. Try again, or use the command.`));
  }

  start() {
    const worker = new Worker("page/worker.js", { type: "module" });
    worker.onerror = ({ message }) => {
      this.hasFailed = true;
      this.crash(message || "its files did not load");
    };
    return worker;
  }

  restart() {
    this.worker.terminate();
    this.worker = this.start();
    this.hasFailed = false;
    this.hasFiles = false;
    this.abort = undefined;
  }

  /** @param {Tasks["load"]["request"]} upload */
  async load(upload) {
    // A worker never gives memory back.
    if (this.hasFiles || this.hasFailed) this.restart();
    this.upload = upload;
    this.hasFiles = true;
    return this.send("load", upload);
  }

  /**
   * One at a time.
   * @template {keyof Tasks} Task
   * @param {Task} task
   * @param {Tasks[Task]["request"]} request
   */
  async run(task, request) {
    if (this.hasFailed) this.restart();
    if (this.upload && !this.hasFiles) await this.load(this.upload);
    return this.send(task, request);
  }

  /**
   * @template {keyof Tasks} Task
   * @param {Task} task
   * @param {Tasks[Task]["request"]} request
   * @returns {Promise<Tasks[Task]["result"]>}
   */
  send(task, request) {
    return new Promise((resolve, reject) => {
      this.abort = reject;
      this.worker.onmessage = ({ data }) => {
        if ("step" in data) return this.onProgress(data);
        if ("crash" in data) return this.crash(data.crash);
        this.abort = undefined;
        if ("error" in data) reject(new Problem(data.error, data.obstacles));
        else resolve(data.result);
      };
      this.worker.postMessage({ task, ...request });
    });
  }
}
