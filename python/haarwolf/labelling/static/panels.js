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

export function showModel({ training, model }, doneCount) {
  byId("train").disabled = training.is_running;
  byId("train-text").textContent = training.is_running ? `Training… ${Math.floor(100 * training.progress)}%` : `Train on ${plural(doneCount, "photo")}`;
  Object.assign(byId("progress"), { hidden: !training.is_running, value: training.progress });
  byId("training-error").textContent = training.error && `It could not train: ${training.error}`;
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, `${cell}`)));
  const rows = training.figures.map(({ name, ap50, objects }) => row("td", [name, ap50.toFixed(2), objects]));
  byId("figures").replaceChildren(...(rows.length ? [row("th", ["Held out", "AP50", "Objects"]), ...rows] : []));
  const where = model ? `The model is ${model}` : "Finish ten or twenty photos, and train. The rest then come with suggestions.";
  byId("notes").textContent = [...training.lines, where].join("\n");
}

/** Gives null if the user cancels. */
export async function askName(question, value = "") {
  const input = Object.assign(byId("naming").querySelector("input"), { value });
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
