// The page: a model, and a dropped photo or the camera.

const COLOURS = ["#22e584", "#ffd60a", "#2ad4ff", "#ff6b9d", "#ff9f1c", "#b69cff"];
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

async function detectIn(bitmap) {
  const { width, height } = bitmap;
  const pen = Object.assign(scratch, { width, height }).getContext("2d", { willReadFrequently: true });
  // As the Python package does with transparent parts.
  Object.assign(pen, { fillStyle: "gray" }).fillRect(0, 0, width, height);
  pen.drawImage(bitmap, 0, 0);
  const image = pen.getImageData(0, 0, width, height);
  const { found, milliseconds } = await ask({ image }, [image.data.buffer]);
  draw(bitmap, found);
  byId("status").textContent = `${found.length} found in ${width}x${height} pixels, in ${milliseconds.toFixed(0)} ms`;
}

function draw(bitmap, found) {
  const pen = Object.assign(canvas, { width: bitmap.width, height: bitmap.height, hidden: false }).getContext("2d");
  const unit = Math.max(bitmap.width, bitmap.height, 600) / 600;
  pen.drawImage(bitmap, 0, 0);
  for (const { x, y, width, height, score, classId, label, landmarks } of found) {
    const colour = COLOURS[classId % COLOURS.length];
    Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: unit, font: `bold ${9 * unit}px sans-serif` });
    pen.strokeRect(x, y, width, height);
    pen.fillText(`${label} ${score.toFixed(2)}`, x, Math.max(y - 3 * unit, 9 * unit));
    for (const [px, py] of landmarks) pen.fillRect(px - unit, py - unit, 2 * unit, 2 * unit);
  }
}

async function useModel(model, name) {
  const { classes } = await ask({ model });
  byId("model-name").textContent = `${name} finds: ${classes.join(", ")}`;
  if (photo) await detectIn(photo);
}

async function useFile(file) {
  if (file.name.toLowerCase().endsWith(".npz")) return useModel(await file.arrayBuffer(), file.name);
  stopCamera();
  await detectIn((photo = await createImageBitmap(file)));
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
    await Promise.all([detectIn(frame), new Promise(requestAnimationFrame)]);
    frame.close();
  }
}

async function useFiles(files) {
  for (const file of [...files]) await useFile(file);
}

addEventListener("unhandledrejection", (event) => (event.preventDefault(), (byId("status").textContent = event.reason.message)));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => (event.preventDefault(), useFiles(event.dataTransfer.files)));
for (const input of document.querySelectorAll("input")) input.onchange = () => useFiles(input.files);
byId("camera").onclick = () => (camera ? stopCamera() : runCamera());
await useModel(new URL("face-wild.npz", location).href, "face-wild");
