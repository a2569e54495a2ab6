// The labelling page. A box is its line in the photo's YOLO file.

import { allSaved, get, picture, post, saving } from "./api.js";
import { fromShares, iou, toShares } from "./boxes.js";
import { Editor, MOUSE_HELP } from "./editor.js";
import { bindActions, byId, plural, showProblem } from "./page.js";
import { askName, askToGoOn, colourOf, showClasses, showModel } from "./panels.js";
import { Strip } from "./strip.js";

const POLL_MILLISECONDS = 700;
const PREPARED_PHOTOS = 5;
// A suggestion that overlaps a box by this IoU has been dealt with.
const SAME_BOX = 0.6;
const STATES = { new: "not begun", unfinished: "unfinished", done: "done" };

const folder = await get("folder");
const strip = new Strip(byId("strip"), folder.photos, open);
const editor = new Editor(document.querySelector("canvas"), {
  create,
  change: (item, box) => replace([item], box),
  select: show,
  isLocked: () => !isOpen || Boolean(photo.locked) || saving.isStuck,
});
const [undone, history, prepared, dismissed, changed] = [[], [], new Map(), new Set(), new Set()];
let photo = { index: 0, lines: [], state: "new", suggestions: [], upcoming: null };
let [wanted, isOpen, currentClass] = [0, false, 0];

const lineOf = (classIndex, shares) => [classIndex, ...shares.map((share) => share.toFixed(6))].join(" ");

function ownItems() {
  return photo.lines.map((line) => {
    const [classIndex, ...shares] = line.replaceAll(",", ".").split(/\s+/).map(Number);
    const caption = folder.classes[classIndex] ?? `${classIndex}`;
    return { key: line, line, classIndex, shares, box: fromShares(shares, editor.size), colour: colourOf(classIndex), caption };
  });
}

function suggestedItems(own) {
  const items = (photo.state === "done" ? [] : photo.suggestions).map(({ name, score, box: shares }) => ({
    key: `${photo.index} ${name} ${shares}`,
    name,
    shares,
    box: fromShares(shares, editor.size),
    colour: folder.classes.includes(name) ? colourOf(folder.classes.indexOf(name)) : "#f4f4f5",
    caption: `${name} ${Math.round(100 * score)}%`,
    isDashed: true,
  }));
  const isDrawn = (item) => own.some((other) => other.caption === item.name && iou(item.box, other.box) >= SAME_BOX);
  return items.filter((item) => !dismissed.has(item.key) && !isDrawn(item));
}

const suggestions = () => editor.items.filter((item) => item.isDashed);

function show() {
  const own = editor.image ? ownItems() : [];
  editor.items = editor.image ? [...own, ...suggestedItems(own)] : [];
  editor.newColour = colourOf(currentClass);
  editor.draw();
  const [doneCount, suggested] = [folder.states.split("d").length - 1, suggestions().length];
  byId("title").textContent = `${folder.name} / ${folder.photos[photo.index]}`;
  byId("done-count").textContent = `${doneCount.toLocaleString("en")} of ${plural(folder.photos.length, "photo")} done`;
  byId("state").textContent = STATES[photo.state];
  byId("done-text").textContent = suggested ? `Accept ${suggested} and go on` : "Done, and go on";
  byId("reject").disabled = !suggested;
  byId("hint").textContent = hint(own.length, suggested, doneCount);
  const counts = folder.classes.map((_, index) => own.filter((item) => item.classIndex === index).length);
  showClasses(folder.classes, currentClass, counts, chooseClass);
  showModel(folder, doneCount);
  strip.update(folder.states, photo.index);
}

function hint(boxes, suggested, doneCount) {
  if (photo.locked) return `This photo cannot be edited: ${photo.locked}`;
  if (editor.selected) return `${editor.selected.isDashed ? "Y accepts it. " : ""}Drag it or its handles, give it a class, or press Delete.`;
  if (suggested) return "Dashed boxes are suggestions. Correct or delete the wrong ones, draw what is missing, and press Enter.";
  if (doneCount === folder.photos.length) return "Every photo is done.";
  return boxes ? "" : "Drag a box round each object.";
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
  dismiss.forEach((key) => dismissed.add(key));
  restore.forEach((key) => dismissed.delete(key));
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
  await open(wanted);
}

async function create(box) {
  const [own, shares] = [photo, toShares(box, editor.size)];
  const classIndex = folder.classes.length ? currentClass : await nameClass(await askName("What is this object called?"));
  if (classIndex === null || own !== photo) return;
  editor.selectedKey = null;
  edit({ added: [lineOf(classIndex, shares)] });
}

/** Makes the items the user's own, perhaps with another box or class. */
async function replace(items, box, newClass, done) {
  const [own, added] = [photo, []];
  for (const item of items) {
    const known = newClass ?? item.classIndex ?? folder.classes.indexOf(item.name);
    added.push(lineOf(known < 0 ? await nameClass(item.name) : known, box ? toShares(box, editor.size) : item.shares));
  }
  if (own !== photo) return;
  if (items.includes(editor.selected)) editor.selectedKey = added[items.indexOf(editor.selected)];
  edit({ ...without(items), added, done });
}

function without(items) {
  return { removed: items.flatMap((item) => item.line ?? []), dismiss: items.filter((item) => item.isDashed).map((item) => item.key) };
}

function chooseClass(index) {
  if (index >= folder.classes.length) return;
  currentClass = index;
  if (editor.selected && !editor.listener.isLocked()) replace([editor.selected], null, index);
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
  await replace(suggestions(), null, undefined, true);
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
const onSelected = (run) => editing(() => editor.selected && run(editor.selected));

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
  const [own, count] = [photo, photo.lines.length];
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
    accept: { keys: ["Y"], help: "Accept the selected suggestion", run: onSelected((item) => replace([item])) },
    rejectAll: { keys: ["X"], help: "Reject all the suggestions", run: editing(() => edit(without(suggestions()))) },
    remove: { keys: ["Delete", "Backspace"], help: "Delete the selected box", run: onSelected((item) => edit(without([item]))) },
    choose: { keys: [..."123456789"], shown: ["1 to 9"], help: "Choose a class, also for the selected box", run: (key) => chooseClass(key - 1) },
    nextClass: {
      keys: ["ArrowUp", "ArrowDown"],
      help: "Choose the previous or the next class",
      run: (key) => folder.classes.length && chooseClass((currentClass + (key === "ArrowUp" ? folder.classes.length - 1 : 1)) % folder.classes.length),
    },
    addClass: { keys: ["C"], help: "Add a class", run: addClass },
    renameClass: { keys: ["R"], help: "Rename the chosen class, or merge it into another", run: renameClass },
    removeClass: { keys: ["Shift+Delete"], help: "Delete the chosen class", run: () => removeClass() },
    train: { keys: ["T"], help: "Train on the photos that are done", run: () => post("training").then(() => refresh()) },
    undo: { keys: ["Ctrl+Z"], help: "Undo", run: () => travel(history, undone, "inverse") },
    redo: { keys: ["Ctrl+Shift+Z", "Ctrl+Y"], help: "Redo", run: () => travel(undone, history, "step") },
    ...editor.actions(),
  },
  MOUSE_HELP,
);

setInterval(() => folder.training.is_running && refresh(), POLL_MILLISECONDS);
addEventListener("focus", () => refresh("folder"));
const bookmarked = Number(location.hash.slice(1)) - 1;
await open(folder.photos[bookmarked] ? bookmarked : Math.max(folder.states.search(/[nu]/), 0));
