// A picture to zoom and pan, with boxes to draw, select, move and resize.

import { area, between, contains, intersection } from "./boxes.js";
import { drawBox, drawCrosshair, handleOf, HANDLES } from "./drawing.js";

// In the screen's pixels.
const MARGIN = 34;
const GRIP = 7;
const LEAST_DRAG = 4;
const MAX_ZOOM = 40;
// With more boxes than this, captions would hide the picture.
const MAX_CAPTIONS = 8;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const MOUSE_HELP = [
  [["Drag"], "Draw a box, or move or resize the selected one"],
  [["Click"], "Select a box"],
  [["Wheel"], "Zoom"],
  [["Right drag", "Space+drag"], "Pan"],
];

/**
 * An item has a `key`, a `box`, and the looks that `drawBox` takes. The editor changes none itself. It
 * calls `create(box)`, `change(item, box)` and `select()`, and asks `isLocked()` first.
 */
export class Editor {
  image = null;
  items = [];
  selectedKey = null;
  newColour = "white";
  #scale = 1;
  #origin = [0, 0];
  #isFitted = true;
  #pointer = null;
  #drag = null;
  #isSpaceDown = false;

  constructor(canvas, listener) {
    Object.assign(this, { canvas, listener });
    new ResizeObserver(() => (this.#isFitted ? this.fit() : this.draw())).observe(canvas);
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = () => this.#release();
    canvas.onpointerleave = canvas.onpointercancel = () => {
      this.#pointer = this.#drag = null;
      this.draw();
    };
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(1.002 ** -Math.max(-120, Math.min(event.deltaY * (event.deltaMode ? 30 : 1), 120)), [event.offsetX, event.offsetY]);
    };
    for (const type of ["keydown", "keyup"]) {
      addEventListener(type, (event) => event.key === " " && (this.#isSpaceDown = type === "keydown"));
    }
  }

  get size() {
    return [this.image.width, this.image.height];
  }

  get selected() {
    return this.items.find((item) => item.key === this.selectedKey);
  }

  get #centre() {
    return [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
  }

  /** A picture of the same size as the last keeps the zoom, if `keepsView`. */
  show(image, keepsView = false) {
    const isAlike = keepsView && this.image && image && `${this.size}` === `${[image.width, image.height]}`;
    [this.image, this.#drag] = [image, null];
    if (!isAlike) this.#fitView();
  }

  select(key) {
    this.selectedKey = key;
    this.listener.select();
  }

  fit() {
    this.#fitView();
    this.draw();
  }

  zoom(factor, at = this.#centre) {
    if (!this.image) return;
    const scale = Math.max(Math.min(this.#scale * factor, MAX_ZOOM), this.#fittingScale() / 2);
    this.#origin = this.#origin.map((origin, axis) => at[axis] - ((at[axis] - origin) * scale) / this.#scale);
    [this.#scale, this.#isFitted] = [scale, false];
    this.draw();
  }

  draw() {
    const [canvas, ratio, drag] = [this.canvas, devicePixelRatio, this.#drag];
    [canvas.width, canvas.height] = [canvas.clientWidth * ratio, canvas.clientHeight * ratio];
    if (!this.image) return;
    const pen = canvas.getContext("2d");
    pen.scale(ratio, ratio);
    pen.imageSmoothingEnabled = this.#scale < 5;
    pen.drawImage(this.image, ...this.#onScreen([0, 0, ...this.size]));
    const [hovered, selected, hasCaption] = [drag ? null : this.#itemAt(this.#pointer), this.selected, this.items.length <= MAX_CAPTIONS];
    for (const item of new Set([...this.items.filter((each) => each !== selected && each !== hovered), hovered, selected])) {
      if (!item) continue;
      const box = drag?.item === item && drag.box ? drag.box : item.box;
      drawBox(pen, this.#onScreen(box), item, { isSelected: item === selected, isHovered: item === hovered, hasCaption });
    }
    if (drag?.box && !drag.item) drawBox(pen, this.#onScreen(drag.box), { colour: this.newColour }, {});
    if (canvas.style.cursor === "crosshair" && this.#pointer) drawCrosshair(pen, this.#pointer);
  }

  /** The keys that both pages share. */
  actions() {
    const cycle = (step) => {
      const at = this.items.indexOf(this.selected);
      this.select(this.items.at((at < 0 ? Math.min(step, 0) : at + step) % this.items.length)?.key ?? null);
    };
    const withArrows = (modifier, help, run) => ({
      keys: Object.keys(ARROWS).map((arrow) => `${modifier}+${arrow}`),
      shown: [`${modifier}+arrows`],
      help,
      run: (key) => run(ARROWS[key.split("+").at(-1)]),
    });
    const nudge = (first) => (direction) => {
      const [item, step] = [this.selected, Math.max(1, Math.round(2 / this.#scale))];
      if (item) this.#commit(item, item.box.map((value, at) => value + step * (direction[at - first] ?? 0)));
    };
    const middleBox = () => this.#commit(null, between(...[-50, 50].map((by) => this.#inPicture(this.#centre.map((at) => at + by)))));
    return {
      newBox: { keys: ["W"], help: "Add a box in the middle", run: middleBox },
      cycle: { keys: ["Q", "E"], help: "Select the previous or the next box", run: (key) => cycle(key === "Q" ? -1 : 1) },
      deselect: { keys: ["Escape"], help: "Select nothing", run: () => ((this.#drag = null), this.select(null)) },
      move: withArrows("Shift", "Move the selected box", nudge(0)),
      resize: withArrows("Ctrl", "Resize it", nudge(2)),
      zoom: { keys: ["+", "=", "-"], shown: ["+", "-"], help: "Zoom", run: (key) => this.zoom(key === "-" ? 1 / 1.4 : 1.4) },
      pan: withArrows("Ctrl+Shift", "Pan", (direction) => this.#pan(direction.map((by) => -80 * by))),
      fit: { keys: ["F", "0"], help: "Fit the picture to the window", run: () => this.fit() },
    };
  }

  #fittingScale() {
    return Math.max(Math.min(...this.size.map((side, axis) => (2 * (this.#centre[axis] - MARGIN)) / side)), 1e-3);
  }

  #fitView() {
    this.#isFitted = true;
    if (!this.image) return;
    this.#scale = this.#fittingScale();
    this.#origin = this.size.map((side, axis) => this.#centre[axis] - (side * this.#scale) / 2);
  }

  #pan(by) {
    [this.#origin, this.#isFitted] = [this.#origin.map((at, axis) => at + by[axis]), false];
    this.draw();
  }

  #onScreen(box) {
    return box.map((value, at) => value * this.#scale + (this.#origin[at] ?? 0));
  }

  #inPicture(point) {
    return point.map((at, axis) => (at - this.#origin[axis]) / this.#scale);
  }

  /** The smallest, so that a box within another can be reached. */
  #itemAt(point) {
    const under = point ? this.items.filter((item) => contains(item.box, this.#inPicture(point))) : [];
    return under.sort((a, b) => area(a.box) - area(b.box))[0];
  }

  /** What a drag from here would do to the selected box: move one of its handles, all of it, or nothing. */
  #gripAt(point) {
    if (!this.selected) return null;
    const box = this.#onScreen(this.selected.box);
    const handle = HANDLES.find((each) => handleOf(box, each).every((at, axis) => Math.abs(at - point[axis]) <= GRIP));
    return handle ?? (contains(box, point) ? "whole" : null);
  }

  #press(event) {
    if (!this.image) return;
    this.canvas.setPointerCapture(event.pointerId);
    const start = (this.#pointer = [event.offsetX, event.offsetY]);
    const [isPan, grip] = [event.button !== 0 || this.#isSpaceDown, this.#gripAt(start)];
    this.#drag = { start: this.#inPicture(start), isPan, grip, item: grip && this.selected, box: null };
  }

  #move(event) {
    const [last, drag] = [this.#pointer, this.#drag];
    const point = (this.#pointer = [event.offsetX, event.offsetY]);
    if (!this.image) return;
    if (drag?.isPan) return this.#pan(point.map((at, axis) => at - last[axis]));
    if (drag && !this.listener.isLocked()) {
      const moved = this.#inPicture(point).map((at, axis) => at - drag.start[axis]);
      if (drag.box || Math.hypot(...moved) * this.#scale >= LEAST_DRAG) drag.box = this.#dragged(drag, moved);
    }
    const grip = drag ? drag.grip : this.#gripAt(point);
    const compass = (handle) => `${["n", "", "s"][2 * handle[1]]}${["w", "", "e"][2 * handle[0]]}-resize`;
    this.canvas.style.cursor = grip === "whole" ? "move" : grip ? compass(grip) : "crosshair";
    this.draw();
  }

  #dragged({ start, grip, item }, moved) {
    if (!grip) return between(start, start.map((at, axis) => at + moved[axis]));
    const corner = (side) => handleOf(item.box, [side, side]).map((at, axis) => at + (grip === "whole" || grip[axis] === side ? moved[axis] : 0));
    return between(corner(0), corner(1));
  }

  #release() {
    const drag = this.#drag;
    this.#drag = null;
    if (drag?.box) this.#commit(drag.item, drag.box);
    else if (drag && !drag.isPan) this.select(this.#itemAt(this.#pointer)?.key ?? null);
    this.draw();
  }

  #commit(item, wanted) {
    if (!this.image || this.listener.isLocked()) return;
    const inside = intersection(wanted, [0, 0, ...this.size]);
    if (Math.min(inside[2], inside[3]) < Math.max(2, 2 / this.#scale)) return;
    // An ellipse would change its outline if it were cut off.
    if (item) this.listener.change(item, item.isEllipse ? wanted : inside);
    else this.listener.create(inside);
  }
}
