// The strip of thumbnails. Only those in view exist, so a folder may be of any size.

import { element } from "./page.js";

const PITCH = 100;
const INSET = 10;

export class Strip {
  #buttons = new Map();
  #states = "";
  #current = -1;

  constructor(container, names, open) {
    Object.assign(this, { container, names, open });
    container.append(element("div"));
    container.firstChild.style.width = `${names.length * PITCH + INSET}px`;
    container.onscroll = () => this.#fill();
    container.onwheel = (event) => container.scrollBy(event.deltaY, 0);
    new ResizeObserver(() => this.#fill()).observe(container);
  }

  /** `states` has a letter for each photo. */
  update(states, current) {
    if (current !== this.#current) this.container.scrollLeft = (current + 0.5) * PITCH - this.container.clientWidth / 2;
    [this.#states, this.#current] = [states, current];
    this.#fill();
  }

  #fill() {
    const first = Math.floor(this.container.scrollLeft / PITCH);
    const end = Math.min(first + Math.ceil(this.container.clientWidth / PITCH) + 1, this.names.length);
    for (const [index, button] of this.#buttons) {
      if (index < first || index >= end) {
        button.firstChild.src = ""; // That ends its download.
        button.remove();
        this.#buttons.delete(index);
      }
    }
    for (let index = first; index < end; index += 1) {
      const button = this.#buttons.get(index) ?? this.#add(index);
      button.dataset.state = this.#states[index];
      button.classList.toggle("current", index === this.#current);
    }
  }

  #add(index) {
    const image = element("img", { fetchPriority: "low", src: `api/photos/${index}/thumbnail`, alt: "" });
    const button = element("button", { title: this.names[index], tabIndex: -1, onclick: () => this.open(index) }, image);
    button.style.left = `${index * PITCH + INSET}px`;
    this.#buttons.set(index, this.container.appendChild(button));
    return button;
  }
}
