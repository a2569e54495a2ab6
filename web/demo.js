// The page: a model, and a dropped photo or the camera.

const COLOURS = ["#22e584", "#ffd60a", "#2ad4ff", "#ff6b9d", "#ff9f1c", "#b69cff"];
const [CROWD, MOST_HIDDEN] = [20, 0.15];
const byId = (id) => document.getElementById(id);
const [worker, canvas, scratch] = [new Worker("worker.js", { type: "module" }), byId("picture"), new OffscreenCanvas(1, 1)];
let [photo, camera] = [null, null];

function ask(message, transferred = []) {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(message, [port2, ...transferred]);
  return new Promise((resolve, reject) => {
    port1.onmessage = ({ data }) => (port1.close(), data.error ? reject(new Error(data.error)) : resolve(data));
  });
}

async function runOn(bitmap) {
  const { width, height } = bitmap;
  const pen = Object.assign(scratch, { width, height }).getContext("2d", { willReadFrequently: true });
  // As the Python package does with transparent parts.
  Object.assign(pen, { fillStyle: "gray" }).fillRect(0, 0, width, height);
  pen.drawImage(bitmap, 0, 0);
  const image = pen.getImageData(0, 0, width, height);
  const { task, answer, milliseconds } = await ask({ image, outlines: byId("outlines").checked }, [image.data.buffer]);
  const shown = Object.assign(canvas, { width, height, hidden: false }).getContext("2d");
  shown.drawImage(bitmap, 0, 0);
  const summary = { detect: showDetections, classify: showLabel, inspect: showFaults }[task](shown, answer);
  byId("status").textContent = `${summary} in ${width}x${height} pixels, in ${milliseconds.toFixed(0)} ms`;
}

function showLabel(_, { label, confidence }) {
  return confidence ? `${label} (${(100 * confidence).toFixed(0)}%)` : "Nothing known";
}

function showFaults(pen, { score, isGood, heatmap: { data, width, height } }) {
  const [red, least] = [new ImageData(width, height), Math.max(0.85, 0.65 * score)];
  data.forEach((own, at) => red.data.set([255, 0, 0, Math.min(700 * (own / least - 1), 150)], 4 * at));
  const overlay = new OffscreenCanvas(width, height);
  overlay.getContext("2d").putImageData(red, 0, 0);
  pen.drawImage(overlay, 0, 0, canvas.width, canvas.height);
  return `A ${isGood ? "good" : "bad"} part (score ${score.toFixed(2)})`;
}

function hides(caption, box) {
  const shared = (at) => Math.max(Math.min(caption[at] + caption[at + 2], box[at] + box[at + 2]) - Math.max(caption[at], box[at]), 0);
  return shared(0) * shared(1) > MOST_HIDDEN * box[2] * box[3];
}

function showDetections(pen, found) {
  const unit = Math.max(canvas.width, canvas.height, 600) / 600;
  const taken = found.map(({ x, y, width, height }) => [x, y, width, height]);
  for (const [index, { x, y, width, height, score, classId, label, landmarks, outline }] of found.entries()) {
    const colour = COLOURS[classId % COLOURS.length];
    Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: Math.min(width, height) < 30 * unit ? unit / 1.5 : unit, font: `bold ${9 * unit}px sans-serif` });
    if (outline) pen.stroke(new Path2D(`M${outline.join(" ")}z`));
    else pen.strokeRect(x, y, width, height);
    const text = `${label} ${score.toFixed(2)}`;
    const caption = [x, Math.max(y - 12 * unit, 0), pen.measureText(text).width, 10 * unit];
    // In a crowd, a caption wider than its object would hide those that were missed.
    const isTooLarge = found.length > CROWD && caption[2] > width;
    if (!isTooLarge && !taken.some((other, at) => at !== index && hides(caption, other))) {
      pen.fillText(text, x, caption[1] + 9 * unit);
      taken.push(caption);
    }
    for (const [px, py] of landmarks) pen.fillRect(px - unit, py - unit, 2 * unit, 2 * unit);
  }
  return `${found.length} found`;
}

async function useModel(model, name) {
  const { task, classes } = await ask({ model });
  byId("model-name").textContent = `${name} ${{ detect: "finds:", classify: "tells apart:", inspect: "finds faults" }[task]} ${classes.join(", ")}`;
  if (photo) await runOn(photo);
}

async function useFile(file) {
  if (file.name.toLowerCase().endsWith(".npz")) return useModel(await file.arrayBuffer(), file.name);
  stopCamera();
  await runOn((photo = await createImageBitmap(file)));
}

function stopCamera() {
  camera?.getTracks().forEach((track) => track.stop());
  [camera, byId("camera").textContent] = [null, "Use the camera"];
}

async function runCamera() {
  const own = await navigator.mediaDevices.getUserMedia({ video: { width: 640, height: 480 } });
  stopCamera();
  [camera, photo, byId("camera").textContent] = [own, null, "Stop the camera"];
  const video = Object.assign(document.createElement("video"), { srcObject: own, muted: true, playsInline: true });
  await video.play();
  while (camera === own) {
    const frame = await createImageBitmap(video);
    await Promise.all([runOn(frame), new Promise(requestAnimationFrame)]);
    frame.close();
  }
}

async function useFiles(files) {
  for (const file of [...files]) await useFile(file);
}

addEventListener("unhandledrejection", (event) => (event.preventDefault(), (byId("status").textContent = event.reason.message)));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => (event.preventDefault(), useFiles(event.dataTransfer.files)));
for (const input of document.querySelectorAll("[type=file]")) input.onchange = () => useFiles(input.files);
byId("outlines").onchange = () => photo && runOn(photo);
byId("camera").onclick = () => (camera ? stopCamera() : runCamera());
await useModel(new URL("face-wild.npz", location).href, "face-wild");
