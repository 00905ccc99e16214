// The lesson's notebook with the reader's work in it: what is checked, and what is downloaded.
import { element } from "./elements.js";

/** Each of `places` may rewrite the source of its own cell. */
export function filledIn(released, places) {
  const notebook = JSON.parse(released);
  for (const place of places) {
    const cell = notebook.cells.find(({ id }) => id === place.cell);
    cell.source = place.source(cell.source.join("")).split(/(?<=\n)/);
  }
  return notebook;
}

export function download(notebook, name) {
  const file = new Blob([JSON.stringify(notebook, null, 1)], { type: "application/x-ipynb+json" });
  element("a", { href: URL.createObjectURL(file), download: name }).click();
}
