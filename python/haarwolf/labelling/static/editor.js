// Boxes on a picture, to draw, select, move and resize.

import { area, between, contains, intersection } from "./boxes.js";
import { drawBox, drawCrosshair, handleOf, HANDLES } from "./drawing.js";
import { GRIP, Viewport, VIEW_HELP, withArrows } from "./viewport.js";

// With more boxes than this, captions would hide the picture.
const MAX_CAPTIONS = 8;

export const MOUSE_HELP = [
  [["Drag"], "Draw a box, or move or resize the selected one"],
  [["Click"], "Select a box"],
  ...VIEW_HELP,
];

/**
 * An item has a `key`, a `box`, and the looks that `drawBox` takes. The editor changes none itself. It
 * calls `create(box)`, `change(item, box)` and `select()`, and asks `isLocked()` first.
 */
export class Editor extends Viewport {
  items = [];
  selectedKey = null;
  newColour = "white";

  constructor(canvas, listener) {
    super(canvas);
    this.listener = listener;
  }

  get selected() {
    return this.items.find((item) => item.key === this.selectedKey);
  }

  select(key) {
    this.selectedKey = key;
    this.listener.select();
  }

  paint(pen) {
    const { canvas, drag } = this;
    const [hovered, selected, hasCaption] = [drag ? null : this.#itemAt(this.pointer), this.selected, this.items.length <= MAX_CAPTIONS];
    for (const item of new Set([...this.items.filter((each) => each !== selected && each !== hovered), hovered, selected])) {
      if (!item) continue;
      const box = drag?.item === item && drag.box ? drag.box : item.box;
      drawBox(pen, this.onScreen(box), item, { isSelected: item === selected, isHovered: item === hovered, hasCaption });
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
    return {
      newBox: { keys: ["W"], help: "Add a box in the middle", run: middleBox },
      cycle: { keys: ["Q", "E"], help: "Select the previous or the next box", run: (key) => cycle(key === "Q" ? -1 : 1) },
      deselect: { keys: ["Escape"], help: "Select nothing", run: () => ((this.drag = null), this.select(null)) },
      move: withArrows("Shift", "Move the selected box", nudge(0)),
      resize: withArrows("Ctrl", "Resize it", nudge(2)),
      ...super.actions(),
    };
  }

  /** The smallest, so that a box within another can be reached. */
  #itemAt(point) {
    const under = point ? this.items.filter((item) => contains(item.box, this.inPicture(point))) : [];
    return under.sort((a, b) => area(a.box) - area(b.box))[0];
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
    if (drag.box) this.#commit(drag.item, drag.box);
    else this.select(this.#itemAt(this.pointer)?.key ?? null);
  }

  #dragged({ start, grip, item }, moved) {
    if (!grip) return between(start, start.map((at, axis) => at + moved[axis]));
    const corner = (side) => handleOf(item.box, [side, side]).map((at, axis) => at + (grip === "whole" || grip[axis] === side ? moved[axis] : 0));
    return between(corner(0), corner(1));
  }

  #commit(item, wanted) {
    if (!this.image || this.listener.isLocked()) return;
    const inside = intersection(wanted, [0, 0, ...this.size]);
    if (Math.min(inside[2], inside[3]) < Math.max(2, 2 / this.scale)) return;
    // An ellipse would change its outline if it were cut off.
    if (item) this.listener.change(item, item.isEllipse ? wanted : inside);
    else this.listener.create(inside);
  }
}
