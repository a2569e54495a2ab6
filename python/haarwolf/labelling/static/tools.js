// The labelling page's editor. Besides boxes it has a lasso, a pen and regions, and a click marks an object.

import { between, centreOf, intersection, isInside } from "./boxes.js";
import { drawBox, drawPath } from "./drawing.js";
import { Editor } from "./editor.js";
import { DONE, IGNORE } from "./lines.js";

export const [LASSO, PEN] = ["lasso", "pen"];
export const REGION_LOOKS = {
  [DONE]: { colour: "#8ab4ff", caption: "finished", isHollow: true },
  [IGNORE]: { colour: "#9ba3b4", caption: "ignored", opacity: 0.45 },
};
// Between the points of a stroke, in the screen's pixels.
const STROKE_STEP = 3;

/** It also calls `click(point)`, `stroke(points)` and `region(kind, box)`. */
export class ToolEditor extends Editor {
  /** It lasts for one drag. */
  tool = null;

  /** Choosing it again puts it away. */
  choose(tool) {
    this.tool = this.tool === tool ? null : tool;
    this.listener.select();
  }

  deselect() {
    this.tool = null;
    super.deselect();
  }

  grab(point, event) {
    const tool = event.shiftKey ? LASSO : this.tool;
    return tool ? { tool, path: [this.inPicture(point)] } : super.grab(point);
  }

  hover(point) {
    if (!this.drag?.tool) return this.tool ? "cell" : super.hover(point);
    const [{ path }, place] = [this.drag, this.inPicture(point)];
    if (this.scale * Math.hypot(...place.map((at, axis) => at - path.at(-1)[axis])) >= STROKE_STEP) path.push(place);
    return "cell";
  }

  paint(pen) {
    super.paint(pen);
    const { tool, path, start } = this.drag ?? {};
    if (tool in REGION_LOOKS) drawBox(pen, this.onScreen(between(start, path.at(-1))), REGION_LOOKS[tool], {});
    else if (tool) drawPath(pen, path.map((point) => this.onScreen(point)), tool === PEN ? this.newColour : "white");
  }

  drop(drag) {
    const { tool, path, start, moved } = drag;
    if (!tool) return super.drop(drag);
    if (!moved) return tool === LASSO ? this.#toggle(this.itemAt(this.pointer)) : undefined;
    this.tool = null;
    if (tool === LASSO) return this.selectMany(this.items.filter((item) => !item.region && isInside(path, centreOf(item.box))));
    const box = intersection(between(start, path.at(-1)), [0, 0, ...this.size]);
    const inPicture = (point) => point.map((at, axis) => Math.min(Math.max(at, 0), this.size[axis]));
    if (this.listener.isLocked()) return;
    if (tool === PEN && path.length > 2) this.listener.stroke(path.map(inPicture));
    else if (tool !== PEN && Math.min(box[2], box[3]) >= 2) this.listener.region(tool, box);
    else this.listener.select();
  }

  /** A click on nothing first ends a selection. */
  clickBeside(point) {
    const isFree = !this.chosen.length && !this.isOverlayHidden && !this.listener.isLocked();
    if (isFree && point.every((at, axis) => at >= 0 && at < this.size[axis])) this.listener.click(point);
    else super.clickBeside(point);
  }

  #toggle(item) {
    if (item && !item.region) this.selectMany(this.chosen.includes(item) ? this.chosen.filter((each) => each !== item) : [...this.chosen, item]);
  }
}
