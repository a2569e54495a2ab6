// A photo's objects and regions are lines of text, as in its files. A shape is a `box` and perhaps an `outline`.

import { boxRound, fromShares, toShares } from "./boxes.js";

export const [DONE, IGNORE] = ["done", "ignore"];

/** The head is a class's number, or a kind of region. */
export function lineOf(head, { box, outline }, size) {
  const shares = outline ? outline.flatMap((point) => point.map((at, axis) => at / size[axis])) : toShares(box, size);
  return [head, ...shares.map((share) => share.toFixed(6))].join(" ");
}

export function parse(line, size) {
  const [head, ...words] = line.replaceAll(",", ".").split(/\s+/);
  const shares = words.map(Number);
  const kind = [DONE, IGNORE].includes(head) ? { region: head } : { classIndex: Number(head) };
  if (shares.length === 4) return { ...kind, box: fromShares(shares, size) };
  return { ...kind, ...outlined(shares.filter((_, at) => at % 2 === 0).map((x, at) => [x * size[0], shares[2 * at + 1] * size[1]])) };
}

export const outlined = (outline) => ({ box: boxRound(outline), outline });
