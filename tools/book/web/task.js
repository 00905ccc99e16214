// A task: its editor, its Check button, and what the check said.
import { codeAnswer } from "./answers.js";
import { button, element, withCode } from "./elements.js";
import { LIMIT_S } from "./python.js";
import { keepShowing, read, write } from "./saved.js";

const STARTING = "Starting Python in your browser. The first check takes a few seconds.";
const SEARCHING = "Looking for the cause…";
const CHANGED = "has changed since this check. Check it again.";
const ENDINGS = {
  stopped:
    `Your code was stopped after ${LIMIT_S} seconds. Does one of its loops never end? ` +
    "If it is only slow, make it do less, or use the notebook, which has no such limit.",
  failed:
    "Python could not start, or it stopped working. Your answer is still here. Press Check again, " +
    "and if that fails, reload the page.",
};

export function task(place, page) {
  const { task: taskId, name, points: worth } = place.dataset;
  const key = `${page.lesson}/check/${name}`;
  const answer = codeAnswer(place, page.lesson, check);
  const start = button("Check", check, "primary");
  const status = element("span", { className: "aside", role: "status" });
  const output = element("pre", { className: "printed" });
  const feedback = element("div", { className: "feedback", ariaLive: "polite" });
  answer.actions.prepend(start, status);
  place.querySelector(":scope > .aside").replaceWith(output, feedback);
  let doing = "";
  const isWaiting = () => Boolean(doing) && doing !== SEARCHING;

  const typed = (name) => [name, read(`${page.lesson}/answer/${name}`)];
  /** A mark lasts while the answers that earned it are unchanged. */
  const changedSince = ({ sources }) => sources.findLast(([name, text]) => typed(name)[1] !== text)?.[0];

  let shown;
  function show() {
    const last = read(key);
    const changed = last && changedSince(last);
    const what = changed === name ? "The code" : `This uses your ${changed}, which`;
    status.textContent = doing || (changed ? `${what} ${CHANGED}` : last ? "" : "or press Shift+Enter");
    place.ariaBusy = String(Boolean(doing));
    start.ariaDisabled = String(isWaiting());
    feedback.dataset.state = changed ? "stale" : (last?.state ?? "");
    output.hidden = !last?.output;
    output.textContent = last?.output;
    if (shown !== last?.text) feedback.replaceChildren(...withCode((shown = last?.text) ?? ""));
  }

  function say(what) {
    doing = what;
    show();
    // A reader who has moved on is left where they are.
    const { top, bottom } = place.getBoundingClientRect();
    if (place.contains(document.activeElement) && bottom > 0 && top < innerHeight) {
      (feedback.textContent ? feedback : answer.actions).scrollIntoView({ block: "nearest" });
    }
  }

  let latest = 0;
  async function check() {
    if (isWaiting()) return;
    const turn = ++latest; // an earlier check may still be searching, and is now out of date
    write(key, null);
    say(page.python.isStarted() ? "Checking…" : STARTING);
    let ending, last;
    let sources = [typed(name)];
    try {
      const { request, names } = await page.snapshot();
      const nextTaskIds = page.taskIds.slice(page.taskIds.indexOf(taskId) + 1);
      const byCell = names.map((name) => name && typed(name));
      ending = await page.python.check({ taskId, nextTaskIds, ...request }, ({ step, result }) => {
        if (turn !== latest) return;
        if (step === "running") return say("Checking…");
        const { cells, ...said } = result;
        sources = cells.map((number) => byCell[number]).filter(Boolean);
        write(key, (last = { ...said, sources }));
        if (said.state === "wrong") say(SEARCHING);
      });
    } catch {
      ending = "failed"; // the lesson's own file could not be fetched
    }
    if (turn !== latest) return;
    if (!last) write(key, { state: "unmarked", points: null, text: ENDINGS[ending], sources });
    say("");
  }

  keepShowing(show);
  const points = () => (read(key) && !changedSince(read(key)) ? read(key).points : null);
  return { ...answer, worth: Number(worth), points };
}
