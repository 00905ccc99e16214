// Python, off the page's own thread so that it can be stopped. autograder/in_page.py does the work.
import { loadPyodide } from "pyodide";
import createPyodideModule from "pyodide/pyodide.asm.mjs";
import { info } from "pyodide/pyodide-lock.json";

const here = new URL(".", import.meta.url).href;
const fail = (error) => postMessage({ step: "failed", error: String(error) });

// Not every host knows a .wasm file's type, and Pyodide would then wait for ever.
const instantiate = WebAssembly.instantiateStreaming;
WebAssembly.instantiateStreaming = async (response, imports) => {
  const headers = { "Content-Type": "application/wasm" };
  try {
    return await instantiate(new Response((await response).body, { headers }), imports);
  } catch (error) {
    fail(error);
    throw error;
  }
};

async function start() {
  const [pyodide, packages] = await Promise.all([
    loadPyodide({ indexURL: here, createPyodideModule, lockFileContents: { info, packages: {} } }),
    fetch(`${here}packages.zip`).then((response) => response.arrayBuffer()),
  ]);
  pyodide.unpackArchive(packages, "zip", { extractDir: pyodide.runPython("import site; site.getsitepackages()[0]") });
  return pyodide.pyimport("autograder.in_page");
}

const started = start();
started.catch(fail);

let idle;
/** While the reader thinks. One task at a time, so that a check can come between. */
function prepareAhead(python, [taskId, ...others]) {
  if (taskId) idle = setTimeout(() => (python.prepare(taskId), prepareAhead(python, others)), 50);
}

onmessage = async ({ data: { taskId, nextTaskIds, lesson, released, notebook } }) => {
  clearTimeout(idle);
  try {
    const python = await started;
    python.prepare(taskId);
    postMessage({ step: "running" });
    for (const said of python.check_in_page(taskId, lesson, released, notebook)) {
      postMessage({ step: "said", result: JSON.parse(said) });
    }
    postMessage({ step: "done" });
    prepareAhead(python, nextTaskIds);
  } catch (error) {
    fail(error);
  }
};
