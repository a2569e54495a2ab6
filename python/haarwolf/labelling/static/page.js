// What every page needs: elements, keys and the line that tells of a problem.

export const byId = (id) => document.getElementById(id);

/** Children that are strings become text, never markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function swatch(colour) {
  const made = element("i");
  made.style.background = colour;
  return made;
}

export const plural = (count, noun, nouns = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : nouns}`;

export function showProblem(text) {
  byId("problem").textContent = text;
}

addEventListener("unhandledrejection", (event) => {
  showProblem(event.reason.message);
  if ("mayPass" in event.reason) event.preventDefault(); // The server's refusal is no fault of the script.
});

function keyOf(event) {
  const isCharacter = event.key.length === 1;
  const withControl = event.ctrlKey || event.metaKey;
  // Shift is part of typing a character, which on some keyboards is a digit.
  const withShift = event.shiftKey && (!isCharacter || withControl);
  return `${withControl ? "Ctrl+" : ""}${withShift ? "Shift+" : ""}${isCharacter ? event.key.toUpperCase() : event.key}`;
}

/**
 * Each action has `keys`, a `help` text and `run`, which is given the key. It runs on those keys, and on
 * a click on a button whose `data-action` is its name. `mouse` has more rows for the list of keys.
 */
export function bindActions(given, mouse) {
  const actions = { ...given, help: { keys: ["?"], help: "Show these keys", run: () => byId("help").showModal() } };
  const byKey = new Map(Object.values(actions).flatMap((action) => action.keys.map((key) => [key, action])));
  addEventListener("keydown", (event) => {
    const action = byKey.get(keyOf(event));
    const pressesButton = event.key === "Enter" && event.target.matches("button");
    const isTyping = event.target.matches("input[type=text]");
    if (action && !event.altKey && !pressesButton && !isTyping && !document.querySelector("dialog[open]")) {
      event.preventDefault();
      action.run(keyOf(event));
    }
  });
  addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (event.detail) button?.blur(); // After a mouse's click, Enter is for the page again.
    actions[button?.dataset.action]?.run();
  });
  const row = (keys, text) =>
    element("tr", {}, element("td", {}, ...keys.flatMap((key) => [element("kbd", {}, key), " "])), element("td", {}, text));
  const rows = Object.values(actions).map(({ keys, shown, help }) => [shown ?? keys.map((key) => key.replace("Arrow", "")), help]);
  byId("help").firstChild.append(...[...mouse, ...rows].map((each) => row(...each)));
  byId("help").onclick = () => byId("help").close();
}
