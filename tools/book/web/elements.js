/** An element with these properties and children. A child that is a string stays text. */
export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

export const button = (text, onclick, className = "") =>
  element("button", { type: "button", onclick, className }, text);

/** A check's text, in which `backticks` mark code. */
export const withCode = (text) =>
  text.split(/`([^`\n]+)`/).map((part, n) => (n % 2 ? element("code", {}, part) : part));
