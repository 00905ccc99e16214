// The lesson's score and what is still open, at its end. The contents show the score too.
import { element } from "./elements.js";
import { keepShowing, write } from "./saved.js";

const pointsText = (points) => `${points} point${points === 1 ? "" : "s"}`;

function whyOpen(answer) {
  if (!answer.points && !answer.isAnswered()) return "still blank";
  if (!answer.points) return answer.isUnfinished?.() ? "not finished" : "";
  if (!answer.isAnswered()) return "not answered yet";
  if (answer.points() === null) return "not checked as it stands";
  return answer.points() < answer.worth ? `${answer.points()} of ${pointsText(answer.worth)}` : "";
}

export function showScore(place, lesson, answers, downloadButton) {
  const tasks = answers.filter((answer) => answer.points);
  const sum = (values) => Number(values.reduce((total, value) => total + value, 0).toFixed(2));
  const total = element("p");
  const list = element("ul");
  place.append(element("h2", {}, "Your score"), total, list, downloadButton);
  keepShowing(() => {
    const points = sum(tasks.map((task) => task.points() ?? 0));
    const worth = sum(tasks.map((task) => task.worth));
    const open = answers.filter(whyOpen);
    total.textContent =
      (tasks.length ? `Tasks checked on this page: ${points} of ${pointsText(worth)}. ` : "") +
      (open.length ? "Still open:" : "Nothing is open here.");
    list.replaceChildren(
      ...open.map((answer) => {
        const link = element("a", { href: `#${answer.place.id}` }, answer.title);
        return element("li", {}, link, `: ${whyOpen(answer)}`);
      }),
    );
    const isBegun = tasks.some((task) => task.isAnswered());
    write(`${lesson}/score`, isBegun ? { points, worth } : null);
  });
}
