// Painting on the canvas, in the screen's pixels.

const HANDLE_SIDE = 8;
const CAPTION_HEIGHT = 17;
const SMALL_SIDE = 40;

/** A handle is a place in a box, in shares of its sides. */
export const HANDLES = [[0, 0], [1, 0], [0, 1], [1, 1], [0.5, 0], [0.5, 1], [0, 0.5], [1, 0.5]];

export const handleOf = ([x, y, width, height], [across, down]) => [x + across * width, y + down * height];

/** An outline takes the place of its box. */
export function drawBox(pen, box, { colour, caption, outline, isDashed, isEllipse, isTinted, opacity = 0 }, { isSelected, isChosen, isHovered, hasCaption }) {
  const [x, y, width, height] = box;
  // Thick lines would hide a small object, and dashes would make it look like a letter.
  const isSmall = Math.min(width, height) < SMALL_SIDE;
  pen.beginPath();
  if (outline) trace(pen, outline);
  else if (isEllipse) pen.ellipse(x + width / 2, y + height / 2, width / 2, height / 2, 0, 0, 2 * Math.PI);
  else pen.rect(...box);
  Object.assign(pen, { fillStyle: colour, globalAlpha: opacity + (isTinted ? (isSmall ? 0.3 : 0.1) : 0) + (isChosen || isHovered ? 0.14 : 0) });
  pen.fill("evenodd");
  pen.setLineDash(isDashed && !isSmall ? [7, 5] : []);
  strokePath(pen, isChosen && !isSelected ? "white" : colour, isSmall ? 1.25 : 2);
  pen.setLineDash([]);
  if (caption && hasCaption) drawCaption(pen, caption, colour, (length) => [isEllipse ? x + (width - length) / 2 : x - 1, y - (isSmall ? HANDLE_SIDE : 0)]);
  for (const handle of isSelected ? HANDLES.slice(0, isSmall ? 4 : 8) : []) drawHandle(pen, handleOf(box, handle), isSmall ? 4 : HANDLE_SIDE);
}

/** Each ring by itself. A point that comes again ends one, so the bridges between them are left out. */
function trace(pen, outline) {
  const addRing = (ring) => ring.length > 2 && [...ring, ring[0]].forEach((point, at) => (at ? pen.lineTo(...point) : pen.moveTo(...point)));
  const path = [];
  for (const point of outline) {
    const earlier = path.findLastIndex(([x, y]) => x === point[0] && y === point[1]);
    if (earlier >= 0) addRing(path.splice(earlier));
    path.push(point);
  }
  addRing(path);
}

export function drawPath(pen, points, colour) {
  pen.beginPath();
  points.forEach((point) => pen.lineTo(...point));
  pen.closePath();
  strokePath(pen, colour, 1);
}

/** With a dark edge, so that it shows on any picture. */
export function strokePath(pen, colour, width = 2) {
  for (const [strokeStyle, lineWidth, globalAlpha] of [["black", 2 * width, 0.35], [colour, width, 1]]) {
    Object.assign(pen, { strokeStyle, lineWidth, globalAlpha, lineJoin: "round" }).stroke();
  }
}

/** About where a box's caption lies. */
export const captionBox = ([x, y], text) => [x, y - CAPTION_HEIGHT, 10 + 7 * text.length, CAPTION_HEIGHT];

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

export function drawHandle(pen, point, side = HANDLE_SIDE) {
  const square = [...point.map((at) => at - side / 2), side, side];
  Object.assign(pen, { fillStyle: "white", strokeStyle: "#111318", lineWidth: 1 });
  pen.fillRect(...square);
  pen.strokeRect(...square);
}

export function drawCrosshair(pen, [x, y]) {
  pen.fillStyle = "#8889";
  pen.fillRect(x, 0, 1, pen.canvas.clientHeight);
  pen.fillRect(0, y, pen.canvas.clientWidth, 1);
}
