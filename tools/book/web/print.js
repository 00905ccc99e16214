// Prints the page that the reader is on, with its folds open.
import "./print.css";
import { addToMenuBar } from "./menu-bar.js";

addToMenuBar("print-page", ".right-buttons").addEventListener("click", () => window.print());

const opened = new Set();
window.addEventListener("beforeprint", () => {
  for (const fold of document.querySelectorAll("main details:not([open])")) {
    opened.add(fold);
    fold.open = true;
  }
});
window.addEventListener("afterprint", () => {
  for (const fold of opened) fold.open = false;
  opened.clear();
});
