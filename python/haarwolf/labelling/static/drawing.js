// Painting on the canvas, in the screen's pixels.

const HANDLE_SIDE = 8;
const CAPTION_HEIGHT = 17;

/** A handle is a place in a box, in shares of its sides. */
export const HANDLES = [[0, 0], [1, 0], [0, 1], [1, 1], [0.5, 0], [0.5, 1], [0, 0.5], [1, 0.5]];

export const handleOf = ([x, y, width, height], [across, down]) => [x + across * width, y + down * height];

export function drawBox(pen, box, { colour, caption, isDashed, isEllipse, opacity = 0 }, { isSelected, isHovered, hasCaption }) {
  const [x, y, width, height] = box;
  pen.beginPath();
  if (isEllipse) pen.ellipse(x + width / 2, y + height / 2, width / 2, height / 2, 0, 0, 2 * Math.PI);
  else pen.rect(...box);
  Object.assign(pen, { fillStyle: colour, globalAlpha: opacity + (isSelected || isHovered ? 0.14 : 0) });
  pen.fill();
  pen.setLineDash(isDashed ? [7, 5] : []);
  strokePath(pen, colour);
  pen.setLineDash([]);
  if (caption && (hasCaption || isSelected || isHovered)) {
    drawCaption(pen, caption, colour, (length) => [isEllipse ? x + (width - length) / 2 : x - 1, y]);
  }
  for (const handle of isSelected ? HANDLES : []) drawHandle(pen, handleOf(box, handle));
}

/** With a dark edge, so that it shows on any picture. */
export function strokePath(pen, colour) {
  for (const [strokeStyle, lineWidth, globalAlpha] of [["black", 4, 0.35], [colour, 2, 1]]) {
    Object.assign(pen, { strokeStyle, lineWidth, globalAlpha }).stroke();
  }
}

/** `corner` is given its length, and gives its bottom left. */
export function drawCaption(pen, text, colour, corner) {
  Object.assign(pen, { font: "600 12px system-ui, sans-serif", textBaseline: "middle", fillStyle: colour });
  const length = pen.measureText(text).width + 10;
  const [left, bottom] = corner(length);
  const top = Math.max(bottom - CAPTION_HEIGHT, 0);
  pen.fillRect(left, top, length, CAPTION_HEIGHT);
  pen.fillStyle = "#111318";
  pen.fillText(text, left + 5, top + CAPTION_HEIGHT / 2 + 1);
}

export function drawHandle(pen, point) {
  const square = [...point.map((at) => at - HANDLE_SIDE / 2), HANDLE_SIDE, HANDLE_SIDE];
  Object.assign(pen, { fillStyle: "white", strokeStyle: "#111318", lineWidth: 1 });
  pen.fillRect(...square);
  pen.strokeRect(...square);
}

export function drawCrosshair(pen, [x, y]) {
  pen.fillStyle = "#8889";
  pen.fillRect(x, 0, 1, pen.canvas.clientHeight);
  pen.fillRect(0, y, pen.canvas.clientWidth, 1);
}
