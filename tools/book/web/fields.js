// What a reader does in a field is meant for that field. The book's shortcuts listen on the
// document: there an arrow would turn the page, `s` open search and a swipe open the contents.
for (const type of ["keydown", "touchstart"]) {
  document.body.addEventListener(
    type,
    (event) => {
      const [target] = event.composedPath();
      if (target.isContentEditable || target.matches("input, select, textarea")) {
        event.stopPropagation();
      }
    },
    { passive: true },
  );
}
