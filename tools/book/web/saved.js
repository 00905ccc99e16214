// The reader's work, in the browser's own storage. docs/book.md gives the keys, which must last.
// Each piece has a key of its own, so that two tabs cannot overwrite each other's other answers.
const PREFIX = "how-many-gpus/";
const unsaved = new Map(); // what the browser would not take, kept for as long as the page is open
const CHANGE = "how-many-gpus-change"; // "storage" is fired only in the other tabs

export function read(key) {
  if (unsaved.has(key)) return unsaved.get(key);
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key));
  } catch {
    return null;
  }
}

/** A value of null forgets the key. */
export function write(key, value) {
  if (JSON.stringify(read(key)) === JSON.stringify(value)) return;
  try {
    if (value === null) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, JSON.stringify(value));
    unsaved.delete(key);
  } catch {
    unsaved.set(key, value);
  }
  window.dispatchEvent(new Event(CHANGE));
}

export const isUnsaved = (key) => unsaved.has(key);

/** Calls `show` now, after each change in this tab or another, and on coming back to the page. */
export function keepShowing(show) {
  for (const type of [CHANGE, "storage", "pageshow"]) window.addEventListener(type, show);
  show();
}
