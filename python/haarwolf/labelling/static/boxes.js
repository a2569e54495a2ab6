// A box is [x, y, width, height], in the picture's pixels. An outline is a list of [x, y].

export const area = ([, , width, height]) => width * height;

export const contains = ([x, y, width, height], [px, py]) => px >= x && px <= x + width && py >= y && py <= y + height;

export const between = ([x1, y1], [x2, y2]) => [Math.min(x1, x2), Math.min(y1, y2), Math.abs(x2 - x1), Math.abs(y2 - y1)];

export const centreOf = ([x, y, width, height]) => [x + width / 2, y + height / 2];

export function boxRound(outline) {
  const end = (pick) => outline.reduce((kept, point) => kept.map((at, axis) => pick(at, point[axis])));
  return between(end(Math.min), end(Math.max));
}

/** The outline as it is once its box is moved and stretched to another. */
export const refitted = (outline, from, to) =>
  outline.map((point) => point.map((at, axis) => to[axis] + ((at - from[axis]) * to[axis + 2]) / (from[axis + 2] || 1)));

export function isInside(outline, [x, y]) {
  const isCrossed = ([x1, y1], at) => {
    const [x2, y2] = outline.at(at - 1);
    return y1 > y !== y2 > y && x < x1 + ((x2 - x1) * (y - y1)) / (y2 - y1);
  };
  return outline.filter(isCrossed).length % 2 === 1;
}

export function intersection(a, b) {
  const start = [0, 1].map((axis) => Math.max(a[axis], b[axis]));
  return [...start, ...start.map((at, axis) => Math.max(Math.min(a[axis] + a[axis + 2], b[axis] + b[axis + 2]) - at, 0))];
}

export function iou(a, b) {
  const shared = area(intersection(a, b));
  return shared / (area(a) + area(b) - shared);
}

/** From YOLO's centre and sides, which are shares of the picture's size. */
export const fromShares = ([x, y, w, h], [width, height]) => [(x - w / 2) * width, (y - h / 2) * height, w * width, h * height];

export const toShares = ([x, y, w, h], [width, height]) => [(x + w / 2) / width, (y + h / 2) / height, w / width, h / height];
