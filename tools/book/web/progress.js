// Beside each lesson in the contents, the points that the reader has earned in it.
import "./tasks.css";
import { element } from "./elements.js";
import { keepShowing, read } from "./saved.js";

keepShowing(() => {
  for (const link of document.querySelectorAll(".chapter-link-wrapper > a:not([href^='#'])")) {
    link.querySelector(".progress")?.remove();
    const score = read(`${link.pathname.split("/").pop().replace(".html", "")}/score`);
    if (!score) continue;
    const title = `${score.points} of ${score.worth} points`;
    const text = `${score.points === score.worth ? "✓ " : ""}${score.points}/${score.worth}`;
    link.append(element("span", { className: "progress", title, ariaLabel: title }, text));
  }
});
