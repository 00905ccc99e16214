// Shows the frame that the library computed for each setting of the sliders.
import "./sliders.css";

const MISSING = "The figure for these settings could not be loaded. Move a slider to try again.";

for (const sliders of document.querySelectorAll(".sliders")) {
  const part = (selector) => sliders.querySelector(selector);
  const controls = [...sliders.querySelectorAll("input")];
  const stops = controls.map((control) => JSON.parse(control.dataset.stops));
  const settings = () => controls.map((control, n) => stops[n][control.value]);
  const files = new Map(); // the frames for each α that has been asked for
  let shown = controls.map((control, n) => stops[n][control.defaultValue]).join("|");

  const load = (alpha) => {
    if (!files.has(alpha)) {
      const script = document.createElement("script");
      script.src = `${sliders.dataset.frames}/${alpha}.js`;
      files.set(alpha, new Promise((resolve) => {
        script.onload = script.onerror = () => {
          if (!script.drawn) files.delete(alpha);
          script.remove();
          resolve(script.drawn);
        };
      }));
      document.head.append(script);
    }
    return files.get(alpha);
  };

  const draw = (title, note, ...marks) => {
    part(".frame-title").textContent = title;
    part(".frame-note").textContent = note;
    sliders.querySelectorAll("svg[role=img]").forEach((figure, n) => {
      figure.querySelector(".frame-marks").innerHTML = marks[n] ?? "";
      figure.setAttribute("aria-label", `${title}. ${note}`);
    });
  };

  const redraw = async () => {
    const wanted = settings();
    controls.forEach((control, n) => {
      control.nextElementSibling.textContent = wanted[n];
      control.setAttribute("aria-valuetext", wanted[n]);
    });
    const key = wanted.join("|");
    sliders.ariaBusy = key !== shown;
    if (key === shown) return;
    const drawn = await load(wanted[0]);
    if (key !== settings().join("|")) return; // the reader has moved on
    const frame = drawn?.frames[key];
    if (frame) draw(...frame.map((numbers) => numbers.map((n) => drawn.pieces[n]).join("")));
    else draw(MISSING, "");
    shown = frame && key;
    sliders.ariaBusy = false;
  };

  sliders.addEventListener("input", redraw);
  // After Back, a browser puts the controls where the reader left them.
  window.addEventListener("pageshow", redraw);
  // The frames are on their way before the first move. Only α's slider needs more than one file.
  sliders.addEventListener("pointerenter", () => load(settings()[0]));
  for (const type of ["pointerdown", "focus"]) {
    controls[0].addEventListener(type, () => stops[0].forEach(load));
  }
  part(".frame-title").setAttribute("aria-live", "polite");
}
