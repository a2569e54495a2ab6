// The page that reviews a blur's covers. The server holds them, and this shows one frame's at a time.

import { allSaved, get, picture, post, saving } from "./api.js";
import { Editor, MOUSE_HELP } from "./editor.js";
import { bindActions, byId, element, showProblem, swatch } from "./page.js";

const POLL_MILLISECONDS = 400;
const FRAME_MILLISECONDS = 40;
const [COVERED, KEPT] = ["#ff6b9d", "#22e584"];

const { files, table } = await get("files");
const editor = new Editor(document.querySelector("canvas"), {
  create: (box) => place(box, isExtending() ? editor.selectedKey : null),
  change: (item, box) => place(box, item.key),
  select: show,
  isLocked: () => wanted !== shown || saving.isStuck,
});
let [tracks, covers, isPlaying] = [[], [], false];
let [shown, wanted] = [{ file: -1, frame: 0 }, null];

const selectedTrack = () => tracks.find((track) => track.id === editor.selectedKey);
// A box that is drawn while the selected track has none in this frame becomes that track's.
const isExtending = () => Boolean(selectedTrack()) && !editor.selected && !selectedTrack().kept;

function show() {
  const [{ name, frames }, track] = [files[shown.file], selectedTrack()];
  editor.items = covers.map(({ track: key, box, ellipse, kept }) => ({
    key,
    box,
    isEllipse: ellipse,
    isDashed: kept,
    opacity: kept ? 0 : 0.35,
    colour: kept ? KEPT : COVERED,
    caption: kept ? `${key}, visible` : `${key}`,
  }));
  editor.newColour = COVERED;
  editor.draw();
  byId("title").textContent = name;
  byId("files").selectedIndex = shown.file;
  Object.assign(byId("frames"), { max: frames - 1, value: shown.frame, disabled: frames === 1 });
  byId("position").textContent = frames > 1 ? `Frame ${shown.frame} of 0 to ${frames - 1}` : `File ${shown.file + 1} of ${files.length}`;
  byId("keep").disabled = byId("remove").disabled = !track;
  byId("keep-text").textContent = track?.kept ? "Cover again" : "Keep visible";
  byId("hint").textContent = isExtending()
    ? `Draw the box of track ${track.id} here, and the frames between are filled in. Escape begins a new track instead.`
    : "Drag a box round anything that was missed, or select a track to keep it visible.";
  for (const [at, row] of [...byId("tracks").children].entries()) row.classList.toggle("current", tracks[at] === track);
}

function listTracks() {
  const row = ({ id, span: [first, last], kept }) =>
    element(
      "li",
      { onclick: () => choose(id, first, last) },
      swatch(kept ? KEPT : COVERED),
      element("span", {}, kept ? `${id}, visible` : `${id}`),
      element("small", { className: "quiet" }, files[shown.file].frames > 1 ? `frames ${first} to ${last}` : ""),
    );
  byId("tracks").replaceChildren(...tracks.map(row));
}

async function choose(id, first, last) {
  if (shown.frame < first || shown.frame > last) await open(shown.file, Math.floor((first + last) / 2));
  editor.select(id);
}

/** While one frame is on its way, only the latest wish is remembered. */
async function open(file, frame, hasChanged = false) {
  const isBusy = wanted !== null && wanted !== shown;
  wanted = { file, frame, hasChanged: hasChanged || (isBusy && wanted.hasChanged) };
  while (!isBusy && wanted !== shown) {
    await load(wanted).catch((error) => {
      [wanted, isPlaying] = [shown, false];
      throw error;
    });
  }
}

async function load(place) {
  await allSaved();
  const [path, isOtherFile] = [`files/${place.file}/frames/${place.frame}`, place.file !== shown.file];
  const image = isOtherFile || place.frame !== shown.frame ? picture(`${path}/picture`) : editor.image;
  const newTracks = isOtherFile || place.hasChanged ? get(`files/${place.file}/tracks`) : tracks;
  const loaded = await Promise.all([image, get(path), newTracks]);
  [shown, covers, tracks] = [place, loaded[1], loaded[2]];
  if (isOtherFile) editor.selectedKey = null;
  if (isOtherFile || place.hasChanged) listTracks();
  editor.show(loaded[0], !isOtherFile);
  showProblem("");
  show();
}

/** Past a file's end lies the next file. */
function step(by) {
  const [{ file, frame }, last] = [wanted, files[wanted.file].frames - 1];
  if (frame === (by > 0 ? last : 0)) return files[file + Math.sign(by)] && open(file + Math.sign(by), 0);
  return open(file, Math.max(0, Math.min(frame + by, last)));
}

async function play() {
  isPlaying = !isPlaying;
  byId("play-text").textContent = isPlaying ? "Pause" : "Play";
  while (isPlaying && wanted.frame < files[wanted.file].frames - 1) {
    await Promise.all([step(1), new Promise((resolve) => setTimeout(resolve, FRAME_MILLISECONDS))]);
  }
  [isPlaying, byId("play-text").textContent] = [false, "Play"];
}

async function refresh(file = wanted.file) {
  await open(file, file === wanted.file ? wanted.frame : 0, true);
  await followRendering(await get("rendering"));
}

async function place(box, track) {
  editor.selectedKey = await post(`files/${shown.file}/frames/${shown.frame}`, { box, track });
  await refresh();
}

const onTrack = (action, fields) => async () => {
  const track = selectedTrack();
  if (!track || saving.isStuck) return;
  await post(`files/${shown.file}/tracks/${track.id}/${action}`, fields?.(track));
  await refresh();
};

async function followRendering({ is_running: isRunning, progress, lines, error }) {
  byId("render").disabled = isRunning;
  Object.assign(byId("progress"), { hidden: !isRunning, value: progress });
  byId("render-error").textContent = error;
  byId("notes").textContent = [...lines.slice(-5), `The covers are saved in ${table}`].join("\n");
  if (isRunning) setTimeout(async () => followRendering(await get("rendering")), POLL_MILLISECONDS);
}

bindActions(
  {
    previous: { keys: ["A", "ArrowLeft"], help: "Previous frame", run: () => step(-1) },
    next: { keys: ["D", "ArrowRight"], help: "Next frame", run: () => step(1) },
    jump: { keys: ["ArrowUp", "ArrowDown"], help: "Ten frames back or on", run: (key) => step(key === "ArrowUp" ? -10 : 10) },
    file: {
      keys: ["PageUp", "PageDown"],
      help: "Previous or next file",
      run: (key) => open((wanted.file + (key === "PageUp" ? files.length - 1 : 1)) % files.length, 0),
    },
    play: { keys: ["P"], help: "Play or pause", run: play },
    keep: { keys: ["K"], help: "Keep the selected track visible, or cover it again", run: onTrack("keep", ({ kept }) => ({ kept: !kept })) },
    remove: { keys: ["Delete", "Backspace"], help: "Delete the selected track", run: onTrack("remove") },
    undo: { keys: ["Ctrl+Z"], help: "Undo", run: async () => refresh((await post("undo")) ?? undefined) },
    render: { keys: ["Ctrl+Enter"], help: "Render the copies", run: async () => followRendering(await post("rendering")) },
    ...editor.actions(),
  },
  MOUSE_HELP,
);

byId("file-choice").hidden = files.length === 1;
byId("files").append(...files.map(({ name }) => element("option", {}, name)));
byId("files").onchange = ({ target }) => (target.blur(), open(target.selectedIndex, 0));
byId("frames").oninput = ({ target }) => open(wanted.file, target.valueAsNumber);
await open(0, 0);
await followRendering(await get("rendering"));
