// The search dialog. It fetches the index that tools/book/search.py wrote when it is first opened.
import "./search.css";
import { element } from "./elements.js";
import { addToMenuBar } from "./menu-bar.js";
import { preview, searcher } from "./search-engine.js";

const MOST_SHOWN = 30;
const dialog = document.getElementById("search-dialog");
const box = dialog.querySelector("input");
const status = dialog.querySelector("[role=status]");
const list = dialog.querySelector("[role=listbox]");
let loading, find;

function open() {
  dialog.showModal();
  box.select();
  if (loading) return;
  status.textContent = "Loading…";
  // A script, and not fetch, because only that works from a disk.
  loading = element("script", { src: "search-index.js" });
  loading.onload = () => {
    find = searcher(window.searchEntries);
    showResults();
  };
  loading.onerror = () => {
    status.textContent = "The index did not load. Close search and open it again to retry.";
    loading = null;
  };
  document.head.append(loading);
}

function showResults() {
  if (!find) return;
  const found = find(box.value);
  list.replaceChildren(...found.slice(0, MOST_SHOWN).map(resultLink));
  box.ariaExpanded = found.length > 0;
  status.textContent = box.value.trim() && tally(found.length);
  choose(list.firstChild);
}

function tally(count) {
  if (count > MOST_SHOWN) return `The first ${MOST_SHOWN} of ${count} results`;
  return ["No results", "1 result"][count] ?? `${count} results`;
}

function resultLink({ entry, terms }, place) {
  const pieces = preview(entry, terms).map(({ text, hit }) => (hit ? element("mark", {}, text) : text));
  const page = entry.page === entry.title ? "" : entry.page;
  const link = element("a", {}, element("b", {}, entry.title), " ", element("small", {}, page));
  link.append(element("p", {}, ...pieces));
  return Object.assign(link, { href: entry.url, id: `result-${place}`, role: "option", tabIndex: -1 });
}

const chosen = () => list.querySelector("[aria-selected=true]");

function choose(link) {
  chosen()?.removeAttribute("aria-selected");
  link?.setAttribute("aria-selected", true);
  link?.scrollIntoView({ block: "nearest" });
  box.setAttribute("aria-activedescendant", link?.id ?? "");
}

box.addEventListener("input", showResults);
box.addEventListener("keydown", (event) => {
  const action = {
    ArrowDown: () => choose(chosen()?.nextSibling ?? list.firstChild),
    ArrowUp: () => choose(chosen()?.previousSibling ?? list.lastChild),
    Enter: () => chosen()?.click(),
  }[event.key];
  if (action && !event.isComposing) {
    event.preventDefault();
    action();
  }
});
dialog.addEventListener("keydown", (event) => event.stopPropagation()); // or an arrow turns the page
// The hidden box would keep the focus until the next frame, and swallow a quick "/".
dialog.addEventListener("cancel", () => box.blur());
dialog.addEventListener("click", ({ target }) => {
  if (target === dialog || target.closest("a")) dialog.close(); // the backdrop, or a result
});

addToMenuBar("open-search", ".left-buttons").addEventListener("click", open);
// fields.js keeps what is typed in a field from reaching this.
document.addEventListener("keydown", (event) => {
  if (["s", "S", "/"].includes(event.key) && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    open();
  }
});
const help = element("p", {}, "Press ", element("kbd", {}, "S"), " or ", element("kbd", {}, "/"), " to search the book");
document.querySelector("#mdbook-help-popup p").after(help);
