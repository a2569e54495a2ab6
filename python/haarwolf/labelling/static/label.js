// The labelling page. An object or a region is its line in the photo's files.

import { allSaved, ask, get, picture, post, saving } from "./api.js";
import { centreOf, contains, isInside, refitted } from "./boxes.js";
import { exportResults } from "./exporting.js";
import { DONE, IGNORE, lineOf, outlined, parse } from "./lines.js";
import { bindActions, byId, plural, showProblem } from "./page.js";
import { askName, askToGoOn, colourOf, showClasses, showModel } from "./panels.js";
import { Strip } from "./strip.js";
import { Suggestions } from "./suggestions.js";
import { LASSO, PEN, REGION_LOOKS, ToolEditor } from "./tools.js";
import { VIEW_HELP } from "./viewport.js";

const POLL_MILLISECONDS = 700;
const PREPARED_PHOTOS = 5;
const STATES = { new: "not begun", unfinished: "unfinished", done: "done" };
const TOOL_HINTS = {
  [DONE]: "Drag a box round a part in which every object is marked. Its suggestions are accepted.",
  [IGNORE]: "Drag a box round a part that training should pass over.",
  [LASSO]: "Draw a loop round the objects to select.",
  [PEN]: "Draw round an object. With one selected, start inside it to add a piece, or outside it to cut one off.",
};

const folder = await get("folder");
const strip = new Strip(byId("strip"), folder.photos, open);
const offered = new Suggestions(show);
const editor = new ToolEditor(document.querySelector("canvas"), {
  create: (box) => inTurn(() => create({ box })),
  click: (point) => inTurn(() => markUnder(point)),
  stroke: (points) => inTurn(() => redraw(editor.selected, points)),
  change: (item, box, isResized) => inTurn(() => refit(item, box, isResized)),
  region: (kind, box) => inTurn(() => addRegion(kind, box)),
  select: show,
  isLocked: () => !isOpen || Boolean(photo.locked) || saving.isStuck,
});
const [undone, history, prepared, changed, examples] = [[], [], new Map(), new Set(), new Map()];
let photo = { index: 0, lines: [], state: "new", suggestions: [], upcoming: null };
let [wanted, isOpen, currentClass, turn] = [0, false, 0, Promise.resolve()];

/** An outline takes a moment to come, and whatever the user does next must wait for it. */
function inTurn(work) {
  const result = turn.then(work);
  turn = result.catch(() => {});
  return result;
}

function ownItems() {
  return photo.lines.map((line) => {
    const own = parse(line, editor.size);
    const looks = REGION_LOOKS[own.region] ?? { colour: colourOf(own.classIndex), caption: folder.classes[own.classIndex] ?? `${own.classIndex}`, isTinted: true };
    return { key: line, line, ...own, ...looks };
  });
}

const suggestions = () => editor.items.filter((item) => item.isDashed);
const objects = () => editor.items.filter((item) => item.line && !item.region);

function show() {
  const own = editor.image ? ownItems() : [];
  const usesOutlines = folder.has_outlines || [own, ...examples.values()].flat().some((item) => item.outline);
  editor.items = editor.image ? [...own, ...offered.shown(photo, own, { classes: folder.classes, outlined: usesOutlines })] : [];
  editor.newColour = colourOf(currentClass);
  editor.draw();
  const [doneCount, suggested] = [folder.states.split("d").length - 1, suggestions().length];
  byId("title").textContent = `${folder.name} / ${folder.photos[photo.index]}`;
  byId("done-count").textContent = `${doneCount.toLocaleString("en")} of ${plural(folder.photos.length, "photo")} done`;
  byId("state").textContent = photo.state !== "done" && own.some((item) => item.region === DONE) ? "partly done" : STATES[photo.state];
  byId("done-text").textContent = suggested ? `Accept ${suggested} and go on` : "Done, and go on";
  byId("reject").disabled = !suggested;
  byId("hint").textContent = hint(own.length, suggested, doneCount);
  for (const button of document.querySelectorAll("[data-tool]")) button.ariaPressed = button.dataset.tool === editor.tool;
  const counts = folder.classes.map((_, index) => own.filter((item) => item.classIndex === index).length);
  showClasses(folder.classes, currentClass, counts, chooseClass);
  showModel(folder, doneCount);
  offered.showSlider(folder.threshold);
  strip.update(folder.states, photo.index);
}

function hint(marked, suggested, doneCount) {
  const [{ chosen }, accepting] = [editor, editor.chosen.some((item) => item.isDashed) ? "Y accepts, " : ""];
  if (photo.locked) return `This photo cannot be edited: ${photo.locked}`;
  if (editor.isOverlayHidden) return "The marks are hidden. H shows them again.";
  if (editor.tool) return TOOL_HINTS[editor.tool];
  if (chosen.length > 1) return `${chosen.length} are selected. ${accepting}Delete removes them, and a digit gives them a class.`;
  if (chosen[0]?.region) return "Drag the region or its handles, or press Delete.";
  if (chosen.length) return `${accepting}Delete removes it. Drag it or its handles, give it a class, or correct its outline with P.`;
  if (suggested) return "Unfilled shapes are suggestions. Delete the wrong ones, mark what is missing, and press Enter.";
  if (doneCount === folder.photos.length) return "Every photo is done.";
  if (marked === 1) return "If a click took the wrong size, undo it and drag a box. Later clicks then expect that size.";
  return marked ? "" : "Click each object, or drag a box round it.";
}

/** A photo's picture and suggestions, which are asked for before it is opened. */
function prepare(index) {
  const entry = prepared.get(index) ?? { image: picture(`photos/${index}/picture`) };
  entry.image.catch(() => prepared.delete(index));
  if (entry.generation !== folder.generation) {
    entry.generation = folder.generation;
    entry.suggestions = folder.model ? get(`photos/${index}/suggestions`).catch(() => []) : Promise.resolve([]);
  }
  prepared.delete(index);
  prepared.set(index, entry);
  if (prepared.size > PREPARED_PHOTOS) prepared.delete(prepared.keys().next().value);
  return entry;
}

async function open(index) {
  if (index < 0 || index >= folder.photos.length || saving.isStuck) return;
  [wanted, isOpen] = [index, false];
  await turn;
  // They tell the first click on the next photo how large its object may be.
  for (const [classIndex, items] of Map.groupBy(objects(), (item) => item.classIndex)) examples.set(classIndex, items);
  const labels = (changed.has(index) ? allSaved() : Promise.resolve()).then(() => get(`photos/${index}/labels`));
  const [image, own] = await Promise.all([prepare(index).image.catch((error) => error), labels]);
  if (wanted !== index) return;
  isOpen = !(image instanceof Error);
  photo = { index, suggestions: [], upcoming: null, ...own };
  if (!isOpen) photo.locked = image.message;
  showProblem(isOpen ? "" : image.message);
  editor.show(isOpen ? image : null);
  editor.select(null);
  window.history.replaceState(null, "", `#${index + 1}`);
  await lookAhead();
}

async function lookAhead() {
  const own = photo;
  // The photo that was just finished must not come up again.
  own.upcoming = allSaved().then(() => get(`photos/${own.index}/next`));
  own.suggestions = await prepare(own.index).suggestions;
  show();
  for (const index of [await own.upcoming, own.index + 1]) {
    if (own === photo && index !== null && index < folder.photos.length) prepare(index);
  }
}

/** A step has the lines that go and that come, the suggestions that go, and whether the photo is then done. */
async function apply(own, { removed, added, done, dismiss = [], restore = [] }) {
  dismiss.forEach((key) => offered.dismissed.add(key));
  restore.forEach((key) => offered.dismissed.delete(key));
  own.lines = [...new Set([...own.lines.filter((line) => !removed.includes(line)), ...added])];
  show();
  if (!removed.length && !added.length && done === undefined) return;
  const path = `photos/${own.index}/labels`;
  changed.add(own.index);
  const saved = await post(path, { removed, added, done, classes: folder.classes }).catch(async (error) => {
    await refresh();
    showProblem(error.message);
    return get(path);
  });
  own.state = saved.state;
  folder.training.error = "";
  folder.states = folder.states.slice(0, own.index) + saved.state[0] + folder.states.slice(own.index + 1);
  // That brings in what another tab has drawn.
  if (!saving.waiting) own.lines = saved.lines;
  show();
}

function edit({ removed = [], added = [], done, dismiss = [] }) {
  const step = { removed: removed.filter((line) => !added.includes(line)), added: added.filter((line) => !photo.lines.includes(line)), done, dismiss };
  const wasDone = done === undefined ? undefined : photo.state === "done";
  history.push({ index: photo.index, step, inverse: { removed: step.added, added: step.removed, done: wasDone, restore: dismiss } });
  undone.length = 0;
  return apply(photo, step);
}

async function travel(from, to, direction) {
  await turn;
  if (!from.length || saving.isStuck) return;
  const entry = from.pop();
  to.push(entry);
  if (entry.index !== photo.index) await open(entry.index);
  await apply(entry.index === photo.index ? photo : { index: entry.index, lines: [] }, entry[direction]);
}

async function nameClass(name, index) {
  if (name === null) return null;
  const result = await post("classes", { name, index });
  if (index === undefined) await takeClasses(result.classes);
  else folder.classes = result.classes;
  return result.index;
}

/** If the classes have other numbers now, the lines that the page holds mean something else. */
async function takeClasses(classes) {
  const before = folder.classes;
  folder.classes = classes;
  if (before.every((name, index) => name === classes[index])) return;
  currentClass = Math.max(classes.indexOf(before[currentClass]), 0);
  history.length = undone.length = 0;
  examples.clear();
  // It waits for its turn, and this may be called within one.
  open(wanted);
}

async function create(shape) {
  const classIndex = folder.classes.length ? currentClass : await nameClass(await askName("What is this object called?"));
  if (classIndex === null) return;
  editor.selectedKey = null;
  edit({ added: [lineOf(classIndex, shape, editor.size)] });
}

const boxesBeside = (items) => objects().filter((other) => !items.some((item) => item.key === other.key)).map((other) => other.box);

async function markUnder(click) {
  // A double click must not mark it twice.
  if (objects().some((item) => item.outline && isInside(item.outline, click))) return;
  const here = editor.items.filter((item) => item.classIndex === currentClass || item.name === folder.classes[currentClass]);
  const like = (here.length ? here : (examples.get(currentClass) ?? [])).map((item) => item.box);
  await create(outlined(await ask(`photos/${photo.index}/click`, { click, others: boxesBeside([]), like })));
}

/** Finds the items' outlines anew, in their own boxes or in these. */
async function outlineAgain(items, boxes = items.map((item) => item.box)) {
  const outlines = await ask(`photos/${photo.index}/outlines`, { boxes, others: boxesBeside(items) });
  await replace(items, { shapes: outlines.map(outlined) });
}

function refit(item, box, isResized) {
  if (item.outline && isResized) return outlineAgain([item], [box]);
  return replace([item], { shapes: [{ box, outline: item.outline && refitted(item.outline, item.box, box) }] });
}

async function redraw(item, stroke) {
  if (!item || item.region) return create(outlined(stroke));
  const outline = item.outline ? await ask("stroke", { outline: item.outline, stroke, adds: isInside(item.outline, stroke[0]) }) : stroke;
  if (outline.length) await replace([item], { shapes: [outlined(outline)] });
  else edit(without([item]));
}

function addRegion(kind, box) {
  const accepted = kind === DONE ? suggestions().filter((item) => contains(box, centreOf(item.box))) : [];
  return replace(accepted, { more: [lineOf(kind, { box }, editor.size)] });
}

/** Makes the items the user's own, perhaps with other shapes or another class, and adds `more` lines. */
async function replace(items, { shapes = items, newClass, done, more = [] } = {}) {
  const added = [];
  for (const [at, item] of items.entries()) {
    const head = item.region ?? newClass ?? item.classIndex ?? folder.classes.indexOf(item.name);
    added.push(lineOf(head < 0 ? await nameClass(item.name) : head, shapes[at], editor.size));
  }
  const selectedAt = items.findIndex((item) => item.key === editor.selectedKey);
  if (selectedAt >= 0) editor.selectedKey = added[selectedAt];
  edit({ ...without(items), added: [...added, ...more], done });
}

function without(items) {
  return { removed: items.flatMap((item) => item.line ?? []), dismiss: items.filter((item) => item.isDashed).map((item) => item.key) };
}

function chooseClass(index) {
  if (index >= folder.classes.length) return;
  currentClass = index;
  if (editor.chosen.length && !editor.listener.isLocked()) inTurn(() => replace(editor.chosen, { newClass: index }));
  else show();
}

async function goOn() {
  isOpen = false;
  const next = await photo.upcoming;
  isOpen = true;
  await (next === null ? show() : open(next));
}

async function finish() {
  // Pressed before the suggestions have come, Enter would call the photo empty.
  if (photo.suggestions !== (await prepare(photo.index).suggestions)) return;
  await inTurn(() => replace(suggestions(), { done: true }));
  await goOn();
}

/** "folder" has the server look at the disk again, which takes longer. */
async function refresh(path = "status") {
  const [ended, { classes, states, ...status }] = [saving.ended, await get(path)];
  const isNewModel = status.generation !== folder.generation;
  Object.assign(folder, status);
  // An answer that crossed a change is older than what the page knows.
  if (!saving.waiting && saving.ended === ended) {
    folder.states = states;
    await takeClasses(classes);
  }
  show();
  if (isNewModel) await lookAhead();
}

const editing = (run) => (key) => editor.listener.isLocked() || run(key);
const onChosen = (run) => editing(() => editor.chosen.length && inTurn(() => run(editor.chosen)));
const tool = (key, name, help) => ({ keys: [key], help, run: () => editor.choose(name) });

function outlineChosen() {
  const items = editor.chosen.length ? editor.chosen.filter((item) => !item.region) : objects().filter((item) => !item.outline);
  return items.length && outlineAgain(items);
}

async function addClass() {
  const index = await nameClass(await askName("Name of the new class"));
  if (index !== null) chooseClass(index);
}

async function renameClass() {
  if (!folder.classes.length) return;
  const name = await askName("New name of this class. Another class's name merges it into that one.", folder.classes[currentClass]);
  const other = folder.classes.indexOf(name?.trim());
  if (other >= 0 && other !== currentClass) return removeClass(folder.classes[other]);
  await nameClass(name, currentClass);
  await refresh();
}

/** Its boxes go into another class, or are deleted. */
async function removeClass(into) {
  if (!folder.classes.length) return;
  await allSaved();
  const [name, count] = [folder.classes[currentClass], await get(`classes/${currentClass}/boxes`)];
  const what = `“${name}”, with its ${plural(count, "box", "boxes")} in all the photos`;
  const [question, action] = into ? [`Merge ${what}, into “${into}”?`, "Merge"] : [`Delete ${what}?`, "Delete"];
  if (count && !(await askToGoOn(`${question} This cannot be undone.`, action))) return;
  await takeClasses(await post("classes/removal", { name, into }));
  await refresh();
}

async function markEmpty() {
  await turn;
  const [own, count] = [photo, objects().length];
  if (count && !(await askToGoOn(`Delete this photo's ${plural(count, "box", "boxes")}, and mark it as empty?`, "Delete"))) return;
  if (own !== photo) return;
  edit({ ...without(editor.items), done: true });
  await goOn();
}

bindActions(
  {
    done: { keys: ["Enter"], help: "Accept the suggestions, mark the photo as done, and go on", run: editing(finish) },
    empty: { keys: ["M"], help: "Mark it as empty, and go on", run: editing(markEmpty) },
    reopen: { keys: ["U"], help: "Mark it as unfinished", run: editing(() => edit({ done: false })) },
    previous: { keys: ["A", "ArrowLeft"], help: "Previous photo", run: () => open(wanted - 1) },
    next: { keys: ["D", "ArrowRight"], help: "Next photo", run: () => open(wanted + 1) },
    accept: { keys: ["Y"], help: "Accept the selected suggestions", run: onChosen((items) => replace(items.filter((item) => item.isDashed))) },
    rejectAll: { keys: ["X"], help: "Reject all the suggestions", run: editing(() => edit(without(suggestions()))) },
    remove: { keys: ["Delete", "Backspace"], help: "Delete what is selected", run: onChosen((items) => void edit(without(items))) },
    finishRegion: tool("G", DONE, "Finish a region, so that training can use it before the photo is done"),
    ignoreRegion: tool("I", IGNORE, "Draw a region to ignore"),
    lasso: tool("L", LASSO, "Select many with a lasso"),
    pen: tool("P", PEN, "Draw an outline, or correct the selected one"),
    outline: { keys: ["O"], help: "Outline what is selected, or else every box", run: editing(() => inTurn(outlineChosen)) },
    threshold: { keys: ["[", "]"], help: "Show more or fewer suggestions", run: (key) => offered.step(key === "[" ? -1 : 1) },
    exportResults: { keys: ["S"], help: "Export the counts, the measurements and a report", run: () => exportResults(folder.name, offered.threshold) },
    choose: { keys: [..."123456789"], shown: ["1 to 9"], help: "Choose a class, also for what is selected", run: (key) => chooseClass(key - 1) },
    nextClass: {
      keys: ["ArrowUp", "ArrowDown"],
      help: "Choose the previous or the next class",
      run: (key) => folder.classes.length && chooseClass((currentClass + (key === "ArrowUp" ? folder.classes.length - 1 : 1)) % folder.classes.length),
    },
    addClass: { keys: ["C"], help: "Add a class", run: addClass },
    renameClass: { keys: ["R"], help: "Rename the chosen class, or merge it into another", run: renameClass },
    removeClass: { keys: ["Shift+Delete"], help: "Delete the chosen class", run: () => removeClass() },
    train: { keys: ["T"], help: "Train on the photos and regions that are done", run: () => turn.then(() => post("training")).then(() => refresh()) },
    undo: { keys: ["Ctrl+Z"], help: "Undo", run: () => travel(history, undone, "inverse") },
    redo: { keys: ["Ctrl+Shift+Z", "Ctrl+Y"], help: "Redo", run: () => travel(undone, history, "step") },
    ...editor.actions(),
  },
  [
    [["Click"], "Mark and outline an object, or select one"],
    [["Drag"], "Draw a box, or move or resize the selected one"],
    [["Shift+drag", "Shift+click"], "Select many"],
    ...VIEW_HELP,
  ],
);

setInterval(() => folder.training.is_running && refresh(), POLL_MILLISECONDS);
addEventListener("focus", () => refresh("folder"));
const bookmarked = Number(location.hash.slice(1)) - 1;
await open(folder.photos[bookmarked] ? bookmarked : Math.max(folder.states.search(/[nu]/), 0));
