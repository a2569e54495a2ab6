// Talking to the server. Changes go one at a time, and one that could not be written is tried again.

import { byId, showProblem } from "./page.js";

const RETRY_MILLISECONDS = 1000;
const CANNOT_WRITE = 507;

async function request(path, fields, isFile = false) {
  const body = fields && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) };
  const response = await fetch(`api/${path}`, body).catch(() => null);
  if (isFile && response?.ok) return response.blob();
  const content = await response?.json().catch(() => undefined);
  if (response?.ok && content !== undefined) return content;
  const error = new Error(content?.error ?? "haarwolf has stopped. Start it again, and open the address that it prints.");
  throw Object.assign(error, { mayPass: !content || response.status === CANNOT_WRITE });
}

export const get = (path) => request(path);

/** For what changes nothing. */
export const ask = (path, fields) => request(path, fields);

export const download = (path, fields) => request(path, fields, true);

export async function picture(path) {
  const image = new Image();
  await new Promise((resolve, reject) => {
    Object.assign(image, { onload: resolve, onerror: reject, src: `api/${path}` });
  }).catch(async () => {
    const reason = await get(path).catch((error) => error.mayPass ? null : error);
    throw reason ?? new Error("This picture cannot be shown.");
  });
  // A bitmap stays decoded. If there is no memory for one, the picture is decoded as it is drawn.
  return createImageBitmap(image).catch(() => image);
}

/** While a change is stuck, the pages take no others, so none pile up unsaved. */
export const saving = { waiting: 0, ended: 0, isStuck: false };
let queue = Promise.resolve();

export function post(path, fields = {}) {
  saving.waiting += 1;
  byId("saved").textContent = "Saving…";
  const result = queue.then(() => untilWritten(path, fields)).finally(() => {
    saving.waiting -= 1;
    saving.ended += 1;
    if (!saving.waiting) byId("saved").textContent = "Saved";
  });
  queue = result.catch(() => {});
  return result;
}

export const allSaved = () => queue;

async function untilWritten(path, fields) {
  for (;;) {
    try {
      const result = await request(path, fields);
      if (saving.isStuck) showProblem("");
      saving.isStuck = false;
      return result;
    } catch (error) {
      saving.isStuck = error.mayPass;
      if (!error.mayPass) throw error;
      byId("saved").textContent = "Not saved";
      showProblem(`Your last change is not saved yet: ${error.message}`);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}

// A problem stays until the user goes on, or for as long as a change is stuck.
for (const type of ["keydown", "pointerdown"]) addEventListener(type, () => saving.isStuck || showProblem(""), true);

addEventListener("beforeunload", (event) => saving.waiting && event.preventDefault());
