// Runs checks in the worker, one at a time. Python is not fetched until the first.
export const LIMIT_S = 10;

export function pythonAt(folder) {
  let worker = null;
  let queue = Promise.resolve();
  const start = () => (worker = new Worker(new URL("worker.js", folder), { type: "module" }));

  /** Resolves to how it ended: "done", "stopped" or "failed". */
  const run = (request, report) =>
    new Promise((resolve) => {
      let timer;
      const end = (how) => {
        clearTimeout(timer);
        if (how !== "done") {
          worker.terminate();
          worker = null;
        }
        if (how === "stopped") start(); // so that it is ready by the time the loop is mended
        resolve(how);
      };
      if (!worker) start();
      worker.onerror = () => end("failed");
      worker.onmessage = ({ data }) => {
        if (data.step === "failed") console.error(data.error);
        if (data.step === "done" || data.step === "failed") return end(data.step);
        clearTimeout(timer);
        timer = setTimeout(() => end("stopped"), 1000 * LIMIT_S);
        report(data);
      };
      worker.postMessage(request);
    });

  return {
    isStarted: () => worker !== null,
    check: (request, report) => (queue = queue.then(() => run(request, report))),
  };
}
