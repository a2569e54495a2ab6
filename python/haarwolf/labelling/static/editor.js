// Boxes on a picture, to draw, select, move and resize.

import { area, between, contains, intersection, isInside, refitted } from "./boxes.js";
import { captionBox, drawBox, drawCrosshair, handleOf, HANDLES } from "./drawing.js";
import { GRIP, Viewport, VIEW_HELP, withArrows } from "./viewport.js";

// With more boxes than this, captions would hide the picture.
const MAX_CAPTIONS = 8;
// A caption may cover this share of another item's box.
const MOST_HIDDEN = 0.15;

export const MOUSE_HELP = [
  [["Drag"], "Draw a box, or move or resize the selected one"],
  [["Click"], "Select a box"],
  ...VIEW_HELP,
];

/**
 * An item has a `key`, a `box`, and the looks that `drawBox` takes. The editor changes none itself. It
 * calls `create(box)`, `change(item, box, isResized)` and `select()`, and asks `isLocked()` first.
 * One that `isHollow` is hit only at its edge.
 */
export class Editor extends Viewport {
  items = [];
  selectedKey = null;
  newColour = "white";
  isOverlayHidden = false;
  #manyKeys = new Set();

  constructor(canvas, listener) {
    super(canvas);
    this.listener = listener;
  }

  get selected() {
    return this.items.find((item) => item.key === this.selectedKey);
  }

  /** The selected item, or the several that are. */
  get chosen() {
    return this.items.filter((item) => item.key === this.selectedKey || this.#manyKeys.has(item.key));
  }

  select(key) {
    this.selectedKey = key;
    this.#manyKeys.clear();
    this.listener.select();
  }

  selectMany(items) {
    if (items.length < 2) return this.select(items[0]?.key ?? null);
    [this.selectedKey, this.#manyKeys] = [null, new Set(items.map((item) => item.key))];
    this.listener.select();
  }

  deselect() {
    this.drag = null;
    this.select(null);
  }

  paint(pen) {
    const { canvas, drag, selected } = this;
    const [hovered, chosen] = [drag ? null : this.itemAt(this.pointer), new Set(this.chosen)];
    const inOrder = new Set([...this.items.filter((each) => each !== selected && each !== hovered), hovered, selected]);
    for (const item of this.isOverlayHidden ? [] : inOrder) {
      if (!item) continue;
      const box = this.onScreen(drag?.item === item && drag.box ? drag.box : item.box);
      const state = { isSelected: item === selected, isChosen: chosen.has(item), isHovered: item === hovered };
      const hasCaption = state.isHovered || ((state.isSelected || this.items.length <= MAX_CAPTIONS) && !this.#hidesAnother(item, box));
      drawBox(pen, box, { ...item, outline: item.outline && refitted(item.outline, item.box, box) }, { ...state, hasCaption });
    }
    if (drag?.box && !drag.item) drawBox(pen, this.onScreen(drag.box), { colour: this.newColour }, {});
    if (canvas.style.cursor === "crosshair" && this.pointer) drawCrosshair(pen, this.pointer);
  }

  /** The keys that both pages with boxes share. */
  actions() {
    const cycle = (step) => {
      const at = this.items.indexOf(this.selected);
      this.select(this.items.at((at < 0 ? Math.min(step, 0) : at + step) % this.items.length)?.key ?? null);
    };
    const nudge = (first) => (direction) => {
      const [item, step] = [this.selected, Math.max(1, Math.round(2 / this.scale))];
      if (item) this.#commit(item, item.box.map((value, at) => value + step * (direction[at - first] ?? 0)));
    };
    const middleBox = () => this.#commit(null, between(...[-50, 50].map((by) => this.inPicture(this.centre.map((at) => at + by)))));
    const toggleOverlay = () => {
      this.isOverlayHidden = !this.isOverlayHidden;
      this.listener.select();
    };
    return {
      newBox: { keys: ["W"], help: "Add a box in the middle", run: middleBox },
      cycle: { keys: ["Q", "E"], help: "Select the previous or the next box", run: (key) => cycle(key === "Q" ? -1 : 1) },
      deselect: { keys: ["Escape"], help: "Select nothing", run: () => this.deselect() },
      hide: { keys: ["H"], help: "Hide what is drawn on the picture, or show it again", run: toggleOverlay },
      move: withArrows("Shift", "Move the selected box", nudge(0)),
      resize: withArrows("Ctrl", "Resize it", nudge(2)),
      ...super.actions(),
    };
  }

  /** The smallest, so that a box within another can be reached. */
  itemAt(point) {
    if (!point || this.isOverlayHidden) return undefined;
    const [place, grip] = [this.inPicture(point), GRIP / this.scale];
    const inner = ([x, y, width, height]) => [x + grip, y + grip, width - 2 * grip, height - 2 * grip];
    const holds = ({ box, outline, isHollow }) => contains(box, place) && (outline ? isInside(outline, place) : !(isHollow && contains(inner(box), place)));
    return this.items.filter(holds).sort((a, b) => area(a.box) - area(b.box))[0];
  }

  #hidesAnother(item, box) {
    const caption = captionBox(box, item.caption ?? "");
    const isHidden = (other) => area(intersection(caption, other)) > MOST_HIDDEN * area(other);
    return this.items.some((other) => other !== item && isHidden(this.onScreen(other.box)));
  }

  /** What a drag from here would do to the selected box: move one of its handles, all of it, or nothing. */
  #gripAt(point) {
    if (!this.selected) return null;
    const box = this.onScreen(this.selected.box);
    const handle = HANDLES.find((each) => handleOf(box, each).every((at, axis) => Math.abs(at - point[axis]) <= GRIP));
    return handle ?? (contains(box, point) ? "whole" : null);
  }

  grab(point) {
    const grip = this.#gripAt(point);
    return { grip, item: grip && this.selected, box: null };
  }

  hover(point) {
    const drag = this.drag;
    if (drag?.moved && !this.listener.isLocked()) drag.box = this.#dragged(drag, drag.moved);
    const grip = drag ? drag.grip : this.#gripAt(point);
    const compass = (handle) => `${["n", "", "s"][2 * handle[1]]}${["w", "", "e"][2 * handle[0]]}-resize`;
    return grip === "whole" ? "move" : grip ? compass(grip) : "crosshair";
  }

  drop(drag) {
    const item = this.itemAt(this.pointer);
    if (drag.box) this.#commit(drag.item, drag.box, drag.grip !== "whole");
    else if (item) this.select(item.key);
    else this.clickBeside(drag.start);
  }

  clickBeside(_point) {
    this.select(null);
  }

  #dragged({ start, grip, item }, moved) {
    if (!grip) return between(start, start.map((at, axis) => at + moved[axis]));
    const corner = (side) => handleOf(item.box, [side, side]).map((at, axis) => at + (grip === "whole" || grip[axis] === side ? moved[axis] : 0));
    return between(corner(0), corner(1));
  }

  #commit(item, wanted, isResized = false) {
    if (!this.image || this.listener.isLocked()) return;
    const inside = intersection(wanted, [0, 0, ...this.size]);
    if (Math.min(inside[2], inside[3]) < Math.max(2, 2 / this.scale)) return;
    // An ellipse would change its outline if it were cut off.
    if (item) this.listener.change(item, item.isEllipse ? wanted : inside, isResized);
    else this.listener.create(inside);
  }
}
