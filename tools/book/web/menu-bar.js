/** Moves a button of theme/header.hbs into one side of mdBook's menu bar, and returns it. */
export function addToMenuBar(id, side) {
  const button = document.getElementById("menu-buttons").content.getElementById(id);
  return document.querySelector(`#mdbook-menu-bar ${side}`).appendChild(button);
}
