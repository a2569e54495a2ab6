// Runs the detector off the page's thread. Each message is a model or an image, and a port for the answer.

import { load } from "./haarwolf.js";

let detector;

onmessage = async ({ data: { model, image }, ports: [port] }) => {
  try {
    if (model) {
      detector = await load(model);
      return port.postMessage({ classes: detector.classes });
    }
    if (!detector) throw new Error("Choose a model first.");
    const start = performance.now();
    const found = detector.detect(image);
    port.postMessage({ found, milliseconds: performance.now() - start });
  } catch (error) {
    port.postMessage({ error: error.message });
  }
};
