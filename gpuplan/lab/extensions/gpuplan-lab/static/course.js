// The course's JupyterLab extension. It is plain JavaScript, so there is nothing to build.
(() => {
  const STUB = /replace this line with your answer\.\*$/;
  const PAGE = /\.(md|html)$/;
  const NARROW = "(max-width: 900px)";

  // "$4 now and $5 later" is two prices. Mathematics still goes between $$ and $$.
  function keepPrices(_app, typesetter) {
    typesetter.mathParseOptions.dollarInlineMath = false;
  }

  // Beside the file browser, a narrow window halves each figure and cuts columns off the tables.
  // So there it folds away whenever a document comes forward. Its icon brings it back.
  function makeRoom(app, documents) {
    const narrow = matchMedia(NARROW);
    const fold = () => {
      const shown = app.shell.currentWidget;
      if (narrow.matches && shown && documents.contextForWidget(shown)) app.shell.collapseLeft();
    };
    narrow.addEventListener("change", fold);
    app.restored.then(() => {
      fold();
      app.shell.currentChanged.connect(fold);
    });
  }

  // JupyterLab breaks printed lines at any character, so 16 nodes can read as 1 and then 6 nodes.
  function keepNumbersWhole() {
    const style = document.head.appendChild(document.createElement("style"));
    style.textContent = ".jp-Notebook .jp-OutputArea-output pre { word-break: normal }";
  }

  function stubLine(cell) {
    if (cell?.model.type !== "markdown") return -1;
    return cell.model.sharedModel.getSource().split("\n").findIndex((line) => STUB.test(line));
  }

  function selectStub(cell) {
    const line = stubLine(cell);
    if (line < 0 || !cell.editor) return;
    const end = { line, column: cell.editor.getLine(line).length };
    cell.editor.setSelection({ start: { line, column: 0 }, end });
  }

  // JupyterLab shows a text cell's editor on a double click, but leaves the keyboard with the
  // notebook, where each letter is a command: x cuts the cell, and dd deletes it.
  function typeIntoAnswers(notebook) {
    const edit = (cell) => {
      cell.rendered = false;
      notebook.mode = "edit";
      cell.editor.focus();
      selectStub(cell);
    };
    const clicked = (event) => {
      const cell = notebook.activeCell;
      const isInside = cell && event.composedPath().includes(cell.node);
      return isInside && cell.model.type === "markdown" && !event.shiftKey ? cell : null;
    };
    notebook.node.addEventListener("click", (event) => {
      const cell = clicked(event);
      if (cell?.rendered && stubLine(cell) >= 0 && event.target.closest(".jp-RenderedMarkdown")) {
        edit(cell);
      }
    });
    notebook.node.addEventListener("dblclick", (event) => {
      const cell = clicked(event);
      if (cell && !cell.rendered) edit(cell);
    });
    notebook.stateChanged.connect((_, { name, newValue }) => {
      if (name === "mode" && newValue === "edit") selectStub(notebook.activeCell);
    });
  }

  // The score and the progress page read the saved notebook, so save when a text cell or the
  // notebook itself is left.
  function saveWhenLeft(app, documents, panel) {
    const { context, content: notebook } = panel;
    // Two saves at once would take each other for another program's change to the file.
    const save = context.save.bind(context);
    let last = Promise.resolve();
    context.save = () => (last = last.then(save, save));

    const saveChanges = () => {
      if (documents.autosave && !context.isDisposed && context.model.dirty) {
        context.save().catch(console.warn);
      }
    };
    let isInText = false;
    notebook.stateChanged.connect((_, { name, newValue }) => {
      if (name !== "mode") return;
      if (isInText) saveChanges();
      isInText = newValue === "edit" && notebook.activeCell?.model.type === "markdown";
    });
    app.shell.currentChanged.connect((_, { oldValue }) => {
      if (oldValue === panel) saveChanges();
    }, panel);
  }

  // A link to a page that is already open only brings its tab forward, however old its contents.
  function keepPagesFresh(app, documents) {
    const refresh = async () => {
      for (const widget of app.shell.widgets("main")) {
        const context = documents.contextForWidget(widget);
        if (!context?.isReady || !PAGE.test(context.path)) continue;
        const saved = await app.serviceManager.contents
          .get(context.path, { content: false })
          .catch(() => null); // it has been deleted
        const isStale = saved && saved.last_modified !== context.contentsModel?.last_modified;
        if (isStale && !context.model.dirty) await context.revert();
      }
    };
    app.shell.currentChanged.connect(refresh);
    app.serviceManager.contents.fileChanged.connect((_, { newValue }) => {
      if (newValue?.type === "notebook") refresh();
    });
  }

  async function plugins(use) {
    const { ILatexTypesetter } = await use("@jupyterlab/rendermime");
    const { IDocumentManager } = await use("@jupyterlab/docmanager");
    const { INotebookTracker } = await use("@jupyterlab/notebook");
    const forEachNotebook = (app, documents, notebooks) => {
      const setUp = (panel) => {
        typeIntoAnswers(panel.content);
        saveWhenLeft(app, documents, panel);
      };
      notebooks.forEach(setUp);
      notebooks.widgetAdded.connect((_, panel) => setUp(panel));
    };
    return [
      { id: "prices", requires: [ILatexTypesetter], activate: keepPrices },
      { id: "numbers", activate: keepNumbersWhole },
      { id: "room", requires: [IDocumentManager], activate: makeRoom },
      { id: "pages", requires: [IDocumentManager], activate: keepPagesFresh },
      { id: "answers", requires: [IDocumentManager, INotebookTracker], activate: forEachNotebook },
    ].map((plugin) => ({ ...plugin, id: `gpuplan-lab:${plugin.id}`, autoStart: true }));
  }

  // JupyterLab loads an extension as a container of webpack's module federation.
  let shared;
  const use = async (name) => (await Object.values(shared[name])[0].get())();
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["gpuplan-lab"] = {
    init: (scope) => (shared = scope),
    get: async () => {
      const module = { __esModule: true, default: await plugins(use) };
      return () => module;
    },
  };
})();
