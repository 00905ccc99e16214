// Shows the frame that the library computed for each setting of α and the floor.
import "./sliders.css";

for (const sliders of document.querySelectorAll(".sliders")) {
  const part = (selector) => sliders.querySelector(selector);
  const frames = JSON.parse(part("script").textContent);
  const [alpha, floor] = sliders.querySelectorAll("input");

  const redraw = () => {
    for (const control of [alpha, floor]) {
      const stop = JSON.parse(control.dataset.stops)[control.value];
      control.nextElementSibling.textContent = stop;
      control.setAttribute("aria-valuetext", stop);
    }
    const frame = frames[alpha.value][floor.value];
    part(".frame-title").textContent = frame.title;
    part(".frame-note").textContent = frame.note;
    part(".frame-marks").innerHTML = frame.marks;
    part("svg[role=img]").setAttribute("aria-label", `${frame.title}. ${frame.note}`);
  };

  sliders.addEventListener("input", redraw);
  // After Back, a browser puts the controls where the reader left them.
  window.addEventListener("pageshow", redraw);
  // mdBook would turn the page on an arrow key, and open the contents on a quick swipe.
  for (const type of ["keydown", "touchstart"]) {
    sliders.addEventListener(type, (event) => event.stopPropagation(), { passive: true });
  }
  part(".frame-title").setAttribute("aria-live", "polite");
}
