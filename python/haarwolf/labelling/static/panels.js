// The labelling page's side: its classes, its model, and its questions.

import { byId, element, plural, swatch } from "./page.js";

const COLOURS = ["#22e584", "#ffd60a", "#2ad4ff", "#ff6b9d", "#ff9f1c", "#b69cff", "#f4f4f5", "#c6ff3d", "#ff7a66", "#7aa7ff"];

export const colourOf = (classIndex) => COLOURS.at(classIndex % COLOURS.length);

let shownClasses = "";

export function showClasses(classes, current, counts, choose) {
  // Replacing a row under a pressed button would lose its click.
  const description = JSON.stringify([classes, current, counts]);
  if (description === shownClasses) return;
  shownClasses = description;
  const row = (name, index) =>
    element(
      "li",
      { className: index === current ? "current" : "", onclick: () => choose(index) },
      swatch(colourOf(index)),
      element("span", { title: name }, name),
      element("small", { className: "quiet" }, counts[index] ? `${counts[index]} here` : ""),
      index < 9 ? element("kbd", {}, `${index + 1}`) : "",
    );
  byId("classes").replaceChildren(...classes.map(row));
}

export function showModel({ training, model, states }, doneCount) {
  const stage = training.stage[0].toUpperCase() + training.stage.slice(1);
  // Unfinished photos may have finished regions.
  const idle = doneCount && !states.includes("u") ? `Train on ${plural(doneCount, "photo")}` : "Train";
  byId("train").disabled = training.is_running;
  byId("train-text").textContent = training.is_running ? `${stage}… ${Math.floor(100 * training.progress)}%` : idle;
  Object.assign(byId("progress"), { hidden: !training.is_running, value: training.progress });
  byId("training-error").textContent = training.error && `It could not train: ${training.error}`;
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, `${cell}`)));
  const percent = (share) => share.toLocaleString("en", { style: "percent", signDisplay: "exceptZero" });
  const rows = training.figures.map(({ name, ap50, error, objects }) => row("td", [name, ap50.toFixed(2), percent(error), objects]));
  byId("figures").replaceChildren(...(rows.length ? [row("th", ["Held out", "AP50", "Count", "Objects"]), ...rows] : []));
  byId("likely-error").textContent = training.likely_error;
  const first = "Mark a few dozen objects in two or more photos, and train. In a crowded photo, finish just a region.";
  byId("advice").textContent = training.is_running ? "" : training.advice || (model ? "" : first);
  byId("notes").textContent = [...training.lines, ...(model ? [`The model is ${model}`] : [])].join("\n");
}

/** Gives null if the user cancels. */
export async function askName(question, value = "", required = true) {
  const input = Object.assign(byId("naming").querySelector("input"), { value, required });
  const answer = ask(byId("naming"), question);
  input.select();
  return (await answer) ? input.value : null;
}

/** Enter cancels, since it is also the key that people press next by habit. */
export function askToGoOn(question, action) {
  byId("asking").querySelector(".danger").textContent = action;
  return ask(byId("asking"), question);
}

function ask(dialog, question) {
  dialog.querySelector("span").textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(Boolean(dialog.returnValue))));
}
