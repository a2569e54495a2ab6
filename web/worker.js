// Runs the model off the page's thread. Each message is a model or an image, and a port for the answer.

import { load } from "./haarwolf.js";

let loaded;

onmessage = async ({ data: { model, image }, ports: [port] }) => {
  try {
    if (model) {
      loaded = await load(model);
      return port.postMessage({ task: loaded.task, classes: loaded.classes });
    }
    if (!loaded) throw new Error("Choose a model first.");
    const start = performance.now();
    const answer = loaded[loaded.task](image);
    port.postMessage({ task: loaded.task, answer, milliseconds: performance.now() - start });
  } catch (error) {
    port.postMessage({ error: error.message });
  }
};
