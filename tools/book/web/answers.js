// The places where a reader types. Each gives the source of its cell in the notebook.
import { codeEditor } from "./editor.js";
import { button, element } from "./elements.js";
import { isUnsaved, keepShowing, read, write } from "./saved.js";

const UNSAVED = "This browser is not saving your work. Download the notebook before you leave.";

function saveWarning(key) {
  const warning = element("p", { className: "unsaved", role: "alert" }, UNSAVED);
  keepShowing(() => (warning.hidden = !isUnsaved(key)));
  return warning;
}

export function codeAnswer(place, lesson, onRun) {
  const { name, cell, title } = place.dataset;
  const key = `${lesson}/answer/${name}`;
  const stub = place.querySelector("pre code").textContent;
  const source = () => read(key) ?? stub;
  const editor = codeEditor({
    text: source(),
    label: `Your code for ${title}`,
    onChange: (text) => write(key, text === stub ? null : text),
    onRun,
  });
  keepShowing(() => editor.set(source()));

  let discarded = null;
  const again = button("", () => {
    const next = read(key) === null ? discarded : stub;
    discarded = read(key);
    editor.set(next);
  });
  keepShowing(() => {
    again.hidden = read(key) === null && discarded === null;
    again.textContent = read(key) === null ? "Bring my answer back" : "Start again";
  });
  const actions = element("div", { className: "actions" }, again);
  place.querySelector("pre").replaceWith(editor.element, actions, saveWarning(key));
  const isAnswered = () => read(key) !== null;
  const isUnfinished = () => /^\s*raise NotImplementedError/m.test(source());
  return { name, cell, title, place, source, actions, isAnswered, isUnfinished };
}

export function writtenAnswer(place, lesson) {
  const { name, cell, title, heading } = place.dataset;
  const key = `${lesson}/answer/${name}`;
  const box = element("textarea", { rows: 8, oninput: () => write(key, box.value || null) });
  keepShowing(() => box.value === (read(key) ?? "") || (box.value = read(key) ?? ""));
  const note = "No check marks this. Judge it by the table above. It goes into your notebook.";
  place.replaceChildren(
    element("label", {}, element("b", {}, title), box),
    element("p", { className: "aside" }, note),
    saveWarning(key),
  );
  const isAnswered = () => Boolean(read(key)?.trim());
  return { cell, title, place, isAnswered, source: (stub) => (isAnswered() ? heading + read(key) : stub) };
}

export function prediction(place, lesson) {
  const { name, cell } = place.dataset;
  const { unit, is_choice: isChoice, misled } = JSON.parse(place.dataset.question);
  const key = `${lesson}/prediction/${name}`;
  const result = place.querySelector("details");
  const box = element("input", { type: isChoice ? "text" : "number", step: "any", required: true });
  const said = element("p", { role: "status" });
  const form = element(
    "form",
    { className: "actions" },
    element("label", {}, "Your prediction ", box, ` ${unit}`),
    element("button", { className: "primary" }, "Reveal"),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    write(key, isChoice ? box.value.trim() || null : box.valueAsNumber);
  };
  let shown = null;
  keepShowing(() => {
    const guess = read(key);
    if (guess === shown) return;
    box.value = shown = guess;
    result.open = guess !== null;
    if (result.open) result.querySelector("summary").textContent = "The result";
    const compared = isChoice ? guess?.toLowerCase() : guess;
    const isMisled = misled && misled.from <= compared && compared <= misled.to;
    const amount = `${guess?.toLocaleString("en")}${/^\w/.test(unit) ? " " : ""}${unit}`;
    said.textContent = guess === null ? "" : `You predicted ${amount}. ${isMisled ? misled.message : ""}`;
  });
  result.before(form, said, saveWarning(key));
  // JSON spells a number or a text as Python does.
  const source = (stub) =>
    read(key) === null ? stub : stub.replace(`${name} = ...`, () => `${name} = ${JSON.stringify(read(key))}`);
  return { cell, source };
}
