// Shows the answer that the library worked out for the chosen model, GPU and load.
import "./home.css";

const sizer = document.querySelector(".sizer");
if (sizer) {
  document.title = document.querySelector("main h1").textContent; // mdBook would say it twice
  const answers = JSON.parse(sizer.querySelector("script").textContent);
  const menus = [...sizer.querySelectorAll("select")];
  const each = (attribute, change) => {
    for (const place of document.querySelectorAll(`main [${attribute}]`)) {
      change(place, place.getAttribute(attribute));
    }
  };

  const show = () => {
    const answer = answers[menus.map((menu) => menu.value).join(" ")];
    each("data-slot", (place, name) => (place.textContent = answer[name] ?? ""));
    each("data-needs", (place, name) => (place.hidden = !(name in answer)));
    each("data-grows", (place, name) => (place.style.flexGrow = answer[name] ?? 0));
  };

  // The address holds the choice, so that a link shares it and Back returns to it.
  const asked = new URLSearchParams(location.search);
  for (const menu of menus) {
    const option = [...menu.options].find(({ value }) => value === asked.get(menu.name));
    if (option) option.selected = true;
  }
  sizer.addEventListener("change", () => {
    show();
    const choice = new URLSearchParams(menus.map((menu) => [menu.name, menu.value]));
    history.replaceState(null, "", `?${choice}`);
  });
  show();
}
