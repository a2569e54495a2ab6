// Runs the model off the page's thread. Each message is a model or an image, and a port for the answer.

import { load } from "./haarwolf.js";

let [loaded, outliner] = [];

onmessage = async ({ data: { model, image, outlines }, ports: [port] }) => {
  try {
    if (model) {
      const given = await load(model);
      if (given.task === "outline") throw new Error("An outliner needs a detector's boxes. Choose a detector, and tick Outlines.");
      loaded = given;
      return port.postMessage({ task: loaded.task, classes: loaded.classes });
    }
    if (!loaded) throw new Error("Choose a model first.");
    const outlining = outlines && loaded.task === "detect" && (loaded.canOutline ? loaded : await (outliner ??= load("outliner.npz")));
    const start = performance.now();
    const answer = loaded[loaded.task](image);
    if (outlining) outlining.outline(image, answer).forEach((outline, index) => (answer[index].outline = outline));
    port.postMessage({ task: loaded.task, answer, milliseconds: performance.now() - start });
  } catch (error) {
    port.postMessage({ error: error.message });
  }
};
