/* Shows one step of a drawn trace at a time. Every figure carries this, and the first defines it. */
if (!customElements.get("node-player")) {
  const USUAL_STEP_MS = 450;
  const LONGEST_STEP_MS = 2500;

  const forPrint = document.createElement("style");
  forPrint.textContent = `
    @media screen { .node-view.live .node-still { display: none; } }
    @media print { node-player { display: none; } }`;
  document.head.append(forPrint);

  const start = (player) => {
    const root = player.attachShadow({ mode: "open" });
    root.append(player.querySelector("template").content.cloneNode(true));
    const [play, back, forward] = root.querySelectorAll("button");
    const place = root.querySelector("input");
    const sentence = root.querySelector("p");
    const steps = [...root.querySelectorAll("[data-ms]")];
    const layers = root.querySelectorAll("[data-first]");
    const durations = steps.map((step) => Number(step.dataset.ms));
    const usual = [...durations].sort((a, b) => a - b)[steps.length >> 1] || 1;
    const last = steps.length - 1;
    let timer = null;

    const show = (index) => {
      place.value = index;
      const now = place.valueAsNumber;
      sentence.textContent = steps[now].textContent;
      for (const layer of layers) {
        const visible = Number(layer.dataset.first) <= now && now <= Number(layer.dataset.last);
        layer.style.display = visible ? "" : "none";
      }
    };
    const pause = () => {
      clearTimeout(timer);
      timer = null;
      play.textContent = "Play";
      sentence.setAttribute("aria-live", "polite");
    };
    /* A slow step stays longer on the screen, so that a stall is felt. */
    const run = (index) => {
      show(index);
      if (index === last) return pause();
      const shown = Math.min((USUAL_STEP_MS * durations[index]) / usual, LONGEST_STEP_MS);
      timer = setTimeout(run, shown, index + 1);
      play.textContent = "Pause";
      sentence.removeAttribute("aria-live");
    };
    const move = (by) => {
      pause();
      show(place.valueAsNumber + by);
    };

    place.max = last;
    play.onclick = () => (timer ? pause() : run((place.valueAsNumber + 1) % steps.length));
    back.onclick = () => move(-1);
    forward.onclick = () => move(1);
    place.oninput = () => move(0);
    /* The book would turn the page on an arrow key, and open its contents on a swipe. */
    for (const type of ["keydown", "touchstart"]) {
      player.addEventListener(type, (event) => event.stopPropagation(), { passive: true });
    }
    move(0);
    player.closest(".node-view").classList.add("live");
  };

  customElements.define("node-player", class extends HTMLElement {
    connectedCallback() {
      /* While a page is being read, an element arrives before its children. */
      const begin = () => this.shadowRoot || start(this);
      if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", begin);
      else begin();
    }
  });
}
