// Which of a model's suggestions are shown, and the slider for their threshold.

import { centreOf, contains, iou } from "./boxes.js";
import { byId } from "./page.js";
import { colourOf } from "./panels.js";

// A suggestion that overlaps an object by this IoU has been dealt with.
const SAME_BOX = 0.5;
const STEP = 0.02;

export class Suggestions {
  dismissed = new Set();
  /** For every class. Until the user chooses one, each has its own. */
  threshold = null;

  constructor(onChange) {
    this.onChange = onChange;
    byId("threshold").oninput = (event) => this.#choose(event.target.valueAsNumber);
  }

  /** As the editor's items. None lies in a region, or on one of the user's `own` objects. */
  shown(photo, own, { classes, outlined }) {
    const isDealtWith = ({ name, box }) =>
      own.some((other) => (other.region ? contains(other.box, centreOf(box)) : other.caption === name && iou(box, other.box) >= SAME_BOX));
    return (photo.state === "done" ? [] : photo.suggestions)
      .filter((each) => each.score >= (this.threshold ?? each.threshold) && !isDealtWith(each))
      .map(({ name, score, box, outline }) => ({
        key: `${photo.index} ${name} ${box}`,
        name,
        box,
        outline: outlined ? outline : undefined,
        colour: classes.includes(name) ? colourOf(classes.indexOf(name)) : "#f4f4f5",
        caption: `${name} ${Math.round(100 * score)}%`,
        isDashed: true,
      }))
      .filter((item) => !this.dismissed.has(item.key));
  }

  /** `usual` is the model's threshold, or null if its scores do not run from 0 to 1. */
  showSlider(usual) {
    byId("sensitivity").hidden = usual === null;
    byId("threshold").value = this.threshold ?? usual;
    byId("threshold-text").textContent = (this.threshold ?? usual)?.toFixed(2);
  }

  step(direction) {
    if (byId("sensitivity").hidden) return;
    byId("threshold").valueAsNumber += direction * STEP;
    this.#choose(byId("threshold").valueAsNumber);
  }

  #choose(threshold) {
    this.threshold = threshold;
    this.onChange();
  }
}
