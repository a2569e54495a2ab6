// A picture to zoom and pan, on which the pages draw.

// In the screen's pixels.
const MARGIN = 34;
export const GRIP = 7;
const LEAST_DRAG = 4;
const MAX_ZOOM = 40;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const VIEW_HELP = [
  [["Wheel"], "Zoom"],
  [["Right drag", "Space+drag"], "Pan"],
];

export const withArrows = (modifier, help, run) => ({
  keys: Object.keys(ARROWS).map((arrow) => `${modifier}+${arrow}`),
  shown: [`${modifier}+arrows`],
  help,
  run: (key) => run(ARROWS[key.split("+").at(-1)]),
});

/**
 * A subclass has `paint(pen)`, and for the mouse: `grab(point, event)`, which gives more fields for `drag`,
 * `hover(point)`, which gives the cursor, and `drop(drag)`. Those points are on the screen. A drag has its
 * `start` in the picture and, unless it is a click, how far it has `moved` there.
 */
export class Viewport {
  image = null;
  scale = 1;
  pointer = null;
  drag = null;
  #origin = [0, 0];
  #isFitted = true;
  #isSpaceDown = false;

  constructor(canvas) {
    this.canvas = canvas;
    new ResizeObserver(() => (this.#isFitted ? this.fit() : this.draw())).observe(canvas);
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = () => this.#release();
    canvas.onpointerleave = canvas.onpointercancel = () => {
      this.pointer = this.drag = null;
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

  get centre() {
    return [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
  }

  /** A picture of the same size as the last keeps the zoom, if `keepsView`. */
  show(image, keepsView = false) {
    const isAlike = keepsView && this.image && image && `${this.size}` === `${[image.width, image.height]}`;
    [this.image, this.drag] = [image, null];
    if (!isAlike) this.#fitView();
  }

  fit() {
    this.#fitView();
    this.draw();
  }

  zoom(factor, at = this.centre) {
    if (!this.image) return;
    const scale = Math.max(Math.min(this.scale * factor, MAX_ZOOM), this.#fittingScale() / 2);
    this.#origin = this.#origin.map((origin, axis) => at[axis] - ((at[axis] - origin) * scale) / this.scale);
    [this.scale, this.#isFitted] = [scale, false];
    this.draw();
  }

  draw() {
    const [canvas, ratio] = [this.canvas, devicePixelRatio];
    [canvas.width, canvas.height] = [canvas.clientWidth * ratio, canvas.clientHeight * ratio];
    if (!this.image) return;
    const pen = canvas.getContext("2d");
    pen.scale(ratio, ratio);
    pen.imageSmoothingEnabled = this.scale < 5;
    pen.drawImage(this.image, ...this.onScreen([0, 0, ...this.size]));
    this.paint(pen);
  }

  actions() {
    return {
      zoom: { keys: ["+", "=", "-"], shown: ["+", "-"], help: "Zoom", run: (key) => this.zoom(key === "-" ? 1 / 1.4 : 1.4) },
      pan: withArrows("Ctrl+Shift", "Pan", (direction) => this.#pan(direction.map((by) => -80 * by))),
      fit: { keys: ["F", "0"], help: "Fit the picture to the window", run: () => this.fit() },
    };
  }

  #fittingScale() {
    return Math.max(Math.min(...this.size.map((side, axis) => (2 * (this.centre[axis] - MARGIN)) / side)), 1e-3);
  }

  #fitView() {
    this.#isFitted = true;
    if (!this.image) return;
    this.scale = this.#fittingScale();
    this.#origin = this.size.map((side, axis) => this.centre[axis] - (side * this.scale) / 2);
  }

  #pan(by) {
    [this.#origin, this.#isFitted] = [this.#origin.map((at, axis) => at + by[axis]), false];
    this.draw();
  }

  onScreen(box) {
    return box.map((value, at) => value * this.scale + (this.#origin[at] ?? 0));
  }

  inPicture(point) {
    return point.map((at, axis) => (at - this.#origin[axis]) / this.scale);
  }

  #press(event) {
    if (!this.image) return;
    this.canvas.setPointerCapture(event.pointerId);
    const start = (this.pointer = [event.offsetX, event.offsetY]);
    this.drag = { start: this.inPicture(start), isPan: event.button !== 0 || this.#isSpaceDown, moved: null, ...this.grab(start, event) };
  }

  #move(event) {
    const [last, drag] = [this.pointer, this.drag];
    const point = (this.pointer = [event.offsetX, event.offsetY]);
    if (!this.image) return;
    if (drag?.isPan) return this.#pan(point.map((at, axis) => at - last[axis]));
    const moved = drag && this.inPicture(point).map((at, axis) => at - drag.start[axis]);
    if (drag && (drag.moved || Math.hypot(...moved) * this.scale >= LEAST_DRAG)) drag.moved = moved;
    this.canvas.style.cursor = this.hover(point);
    this.draw();
  }

  #release() {
    const drag = this.drag;
    this.drag = null;
    if (drag && !drag.isPan) this.drop(drag);
    this.draw();
  }
}
