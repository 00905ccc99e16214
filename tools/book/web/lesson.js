// Makes a lesson's page a place to work. From disk, a browser allows no worker, so it only reads.
import { codeAnswer, prediction, writtenAnswer } from "./answers.js";
import { button, element } from "./elements.js";
import { download, filledIn } from "./notebook.js";
import { pythonAt } from "./python.js";
import { showScore } from "./score.js";
import { task } from "./task.js";

const folder = new URL(".", document.currentScript.src);
const opening = document.querySelector("[data-lesson]");
const { lesson } = opening.dataset;
const all = (selector) => [...document.querySelectorAll(selector)];

const fetched = new Map();
async function textOf(name) {
  if (!fetched.has(name)) {
    const response = await fetch(new URL(name, folder));
    if (!response.ok) throw new Error(`${name}: ${response.status}`);
    fetched.set(name, await response.text());
  }
  return fetched.get(name);
}

function offerWorkedSolution(fold) {
  const shown = element("div", { className: "worked" });
  const isTask = Boolean(fold.closest(".answer"));
  const ask = button(isTask ? "Show the worked solution" : "Show the model answer", async () => {
    try {
      shown.innerHTML = JSON.parse(await textOf(`${lesson}.worked.json`))[fold.dataset.worked];
      shown.querySelectorAll("pre code").forEach((code) => window.hljs.highlightBlock(code));
      ask.remove();
    } catch {
      shown.textContent = "It could not be fetched. Reload the page, and try again.";
    }
  });
  fold.replaceChildren(fold.querySelector("summary"), ask, shown);
}

function makeWorkable() {
  const code = [];
  const page = {
    lesson,
    python: pythonAt(folder),
    taskIds: all("[data-task]").map((place) => place.dataset.task),
    /** What to check, and the name of the answer in each of the notebook's cells that has one. */
    async snapshot() {
      const released = await textOf(`${lesson}.ipynb`);
      const notebook = filledIn(released, code);
      const names = notebook.cells.map(({ id }) => code.find(({ cell }) => cell === id)?.name);
      return { request: { lesson, released, notebook: JSON.stringify(notebook) }, names };
    },
  };
  const answers = all(".answer, .written").map((place) => {
    place.id = `answer-${place.dataset.name}`;
    if (place.matches(".written")) return writtenAnswer(place, lesson);
    code.push(place.dataset.task ? task(place, page) : codeAnswer(place, lesson));
    return code.at(-1);
  });
  const places = [...answers, ...all(".prediction").map((place) => prediction(place, lesson))];
  all("[data-worked]").forEach(offerWorkedSolution);

  function downloadButton() {
    const fault = element("span", { role: "alert" });
    const save = async () => {
      try {
        download(filledIn(await textOf(`${lesson}.ipynb`), places), `${lesson}.ipynb`);
      } catch {
        fault.textContent = "The notebook could not be fetched. Reload the page, and try again.";
      }
    };
    return element("div", { className: "actions" }, button("Download as a notebook", save), fault);
  }

  all(".score").forEach((place) => showScore(place, lesson, answers, downloadButton()));
  const what = page.taskIds.length ? "Write and check your answers on this page" : "You can type on this page";
  const invitation = `${what}. Your work stays in this browser, and the download has it too.`;
  opening.firstElementChild.replaceWith(element("p", {}, invitation));
  opening.append(downloadButton());
}

if (location.protocol === "file:") {
  opening.firstElementChild.append(" To do them on this page, type ", element("code", {}, "make serve"), ".");
} else {
  makeWorkable();
}
