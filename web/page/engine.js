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

const startWorker = () => new Worker("page/worker.js", { type: "module" });

export class Engine {
  /** @param {(progress: Progress) => void} onProgress */
  constructor(onProgress) {
    this.onProgress = onProgress;
    this.worker = startWorker();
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

  restart() {
    this.worker.terminate();
    this.worker = startWorker();
    this.hasFiles = false;
    this.abort = undefined;
  }

  /** @param {Tasks["load"]["request"]} upload */
  async load(upload) {
    // A worker never gives memory back.
    if (this.hasFiles) this.restart();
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
      /** @param {string} cause */
      const crash = (cause) =>
        this.cancel(new Problem(`The converter stopped: ${cause}. Try again, or use the command.`));
      this.worker.onerror = ({ message }) => crash(message || "its files did not load");
      this.worker.onmessage = ({ data }) => {
        if ("step" in data) return this.onProgress(data);
        if ("crash" in data) return crash(data.crash);
        this.abort = undefined;
        if ("error" in data) reject(new Problem(data.error, data.obstacles));
        else resolve(data.result);
      };
      this.worker.postMessage({ task, ...request });
    });
  }
}
