// Lines and zones on a picture. A drag draws a line, clicks set a zone's corners, and any point can be moved.

import { drawCaption, drawHandle, strokePath } from "./drawing.js";
import { GRIP, Viewport } from "./viewport.js";

export const COLOURS = { line: "#ff4081", zone: "#ffd740" };

/** A shape has a `kind`, a `name` and `points`. It calls `create(kind, points)`, `change(shape, points)` and `show()`. */
export class Sketch extends Viewport {
  shapes = [];
  // Of the zone that is being drawn.
  corners = [];

  constructor(canvas, listener) {
    super(canvas);
    this.listener = listener;
  }

  closeZone() {
    if (this.corners.length >= 3) this.listener.create("zone", this.corners.splice(0));
  }

  paint(pen) {
    const drag = this.drag?.moved ? this.drag : null;
    for (const shape of this.shapes) this.#paintShape(pen, shape === drag?.shape ? { ...shape, points: this.#dragged(drag) } : shape);
    if (this.corners.length) {
      const next = this.pointer ? [this.#pixelAt(this.inPicture(this.pointer))] : [];
      this.#paintShape(pen, { kind: "zone", points: [...this.corners, ...next] });
    } else if (drag && !drag.shape) this.#paintShape(pen, { kind: "line", points: this.#dragged(drag) });
  }

  grab(point) {
    const shape = this.corners.length ? null : this.shapes.findLast(({ points }) => points.some((own) => this.#isAt(own, point)));
    return { shape, index: shape?.points.findIndex((own) => this.#isAt(own, point)) };
  }

  hover(point) {
    if (this.#closesAt(point)) return "pointer";
    return (this.drag ?? this.grab(point)).shape ? "move" : "crosshair";
  }

  drop(drag) {
    if (this.#closesAt(this.pointer)) this.closeZone();
    else if (this.corners.length || !drag.moved) this.corners.push(this.#pixelAt(this.inPicture(this.pointer)));
    else if (drag.shape) this.listener.change(drag.shape, this.#dragged(drag));
    else this.listener.create("line", this.#dragged(drag));
    this.listener.show();
  }

  /** A click on the first corner closes a zone, and so does a second click on the last. */
  #closesAt(point) {
    return this.corners.length > 0 && [this.corners[0], this.corners.at(-1)].some((corner) => this.#isAt(corner, point));
  }

  #isAt(own, point) {
    return this.onScreen(own).every((at, axis) => Math.abs(at - point[axis]) <= GRIP);
  }

  #pixelAt(point) {
    return point.map((at, axis) => Math.max(0, Math.min(Math.round(at), this.size[axis])));
  }

  #dragged({ start, moved, shape, index }) {
    const end = this.#pixelAt(start.map((at, axis) => at + moved[axis]));
    return shape ? shape.points.with(index, end) : [this.#pixelAt(start), end];
  }

  #paintShape(pen, { kind, name, points }) {
    const shown = points.map((point) => this.onScreen(point));
    pen.beginPath();
    for (const point of shown) pen.lineTo(...point);
    pen.closePath();
    Object.assign(pen, { fillStyle: COLOURS[kind], globalAlpha: 0.16 }).fill();
    strokePath(pen, COLOURS[kind]);
    const middle = [0, 1].map((axis) => shown.reduce((sum, point) => sum + point[axis], 0) / shown.length);
    if (name) drawCaption(pen, name, COLOURS[kind], (length) => [middle[0] - length / 2, middle[1]]);
    for (const point of shown) drawHandle(pen, point);
  }
}
