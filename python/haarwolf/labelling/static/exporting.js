// The button that saves the results.

import { allSaved, download } from "./api.js";
import { byId, element } from "./page.js";
import { askName } from "./panels.js";

let scale = "";

export async function exportResults(folderName, threshold) {
  if (byId("export").disabled) return;
  const answer = await askName("How large is a pixel? Give it as 0.05mm, or as 90mm/1800px. Leave it empty to measure in pixels.", scale, false);
  if (answer === null) return;
  scale = answer.trim();
  Object.assign(byId("export"), { disabled: true, textContent: "Measuring…" });
  try {
    await allSaved();
    const href = URL.createObjectURL(await download("results", { scale: scale || null, threshold }));
    element("a", { href, download: `${folderName}-results.zip` }).click();
  } finally {
    Object.assign(byId("export"), { disabled: false, textContent: "Export the results" });
  }
}
