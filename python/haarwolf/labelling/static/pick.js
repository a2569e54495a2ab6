// The page that draws lines and zones for a count. The server checks each change, and words the options.

import { get, picture, post } from "./api.js";
import { bindActions, byId, element, swatch } from "./page.js";
import { COLOURS, Sketch } from "./sketch.js";
import { VIEW_HELP } from "./viewport.js";

const start = await get("start");
const sketch = new Sketch(document.querySelector("canvas"), {
  create: (kind, points) => change((shapes) => [...shapes, { kind, name: freeName(kind), points, key: keys++ }]),
  change: (shape, points) => edit(shape, { points }),
  show,
});
const history = [];
let [keys, queue, isDone] = [0, Promise.resolve(), false];

function freeName(kind, number = 1) {
  return sketch.shapes.some(({ name }) => name === `${kind}${number}`) ? freeName(kind, number + 1) : `${kind}${number}`;
}

/** Changes take turns, so each starts from the result of the last. One that the server refuses is dropped. */
async function change(make, isUndoable = true) {
  const result = queue.then(async () => {
    const shapes = isDone ? null : make(sketch.shapes);
    if (!shapes) return;
    byId("options").textContent = await post("shapes", { shapes });
    if (isUndoable) history.push(sketch.shapes);
    sketch.shapes = shapes;
  });
  queue = result.catch(() => {}).then(list);
  return result;
}

const edit = ({ key }, fields) => change((shapes) => shapes.map((own) => (own.key === key ? { ...own, ...fields } : own)));

function row(shape) {
  const name = element("input", { type: "text", placeholder: "No name", ariaLabel: `The ${shape.kind}'s name` });
  name.onchange = () => edit(shape, { name: name.value.trim() });
  name.addEventListener("keydown", ({ key }) => key === "Enter" && name.blur());
  const remove = element("button", { onclick: () => change((shapes) => shapes.filter(({ key }) => key !== shape.key)) }, "Delete");
  return element("li", { key: shape.key }, swatch(COLOURS[shape.kind]), name, remove);
}

/** Rows are kept, since the user may be typing in one. */
function list() {
  const old = [...byId("shapes").children];
  const rows = sketch.shapes.map((shape) => old.find(({ key }) => key === shape.key) ?? row(shape));
  if (rows.length !== old.length) byId("shapes").replaceChildren(...rows);
  for (const [at, input] of rows.map((own) => own.querySelector("input")).entries()) {
    if (input !== document.activeElement) input.value = sketch.shapes[at].name;
  }
  show();
}

function show() {
  byId("copy").disabled = !sketch.shapes.length;
  byId("hint").textContent = isDone
    ? "The options are printed in the terminal. You can close this page."
    : sketch.corners.length
      ? "Click the next corner. Enter, or a click on the first corner, closes the zone."
      : "Drag to draw a line. Click corner after corner to draw a zone. An object is where its centre is.";
  sketch.draw();
}

async function done() {
  sketch.closeZone();
  await queue;
  if (!isDone) await post("done");
  byId("done").disabled = isDone = true;
  show();
}

function undo() {
  if (sketch.corners.pop()) show();
  else return change(() => history.pop(), false);
}

async function showFrame(frame) {
  sketch.show(await picture(`frames/${frame}`), true);
  byId("position").textContent = `Frame ${frame}`;
  show();
}

bindActions(
  {
    close: { keys: ["Enter"], help: "Close the zone", run: () => sketch.closeZone() },
    cancel: { keys: ["Escape"], help: "Drop the zone that is being drawn", run: () => ((sketch.corners = []), show()) },
    undo: { keys: ["Ctrl+Z"], help: "Undo", run: undo },
    copy: { keys: ["C"], help: "Copy the options", run: () => navigator.clipboard.writeText(byId("options").textContent) },
    done: { keys: ["Ctrl+Enter"], help: "Print the options and stop", run: done },
    ...sketch.actions(),
  },
  [[["Drag"], "Draw a line, or move a point"], [["Click"], "Set a zone's next corner"], ...VIEW_HELP],
);

byId("title").textContent = start.name;
document.querySelector("footer").hidden = start.frames < 2;
Object.assign(byId("frames"), { max: start.frames - 1, onchange: ({ target }) => showFrame(target.valueAsNumber) });
await showFrame(0);
await change(() => start.shapes.map((shape) => ({ ...shape, key: keys++ })), false);
