// haarwolf's models in WebAssembly, through the functions of rust/capi/include/haarwolf.h.

const RGBA = 4;
const COLUMNS = ["xyxy", "landmarks", "outlines"];
const KINDS = [, "invalid-argument", "bad-model", "not-a-detector", "unknown-version", "internal-error"];
// The layout of the header's structures, with pointers of 32 bits.
const [IMAGE_AT, SETTINGS_AT, RESULT_AT, ARGUMENT_BYTES, DETECTION_BYTES] = [0, 24, 56, 64, 32];

export class HaarwolfError extends Error {
  constructor(kind, message) {
    super(message);
    Object.assign(this, { name: "HaarwolfError", kind });
  }
}

let compiled;

async function compile() {
  const url = new URL("haarwolf.wasm", import.meta.url);
  // Node does not fetch files.
  const bytes = url.protocol === "file:" ? process.getBuiltinModule("fs").readFileSync(url) : await download(url);
  return WebAssembly.compile(bytes);
}

async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: ${response.status} ${response.statusText}`);
  return response.arrayBuffer();
}

export async function load(model) {
  const isAddress = typeof model === "string" || model instanceof URL;
  const bytes = isAddress ? await download(model) : model;
  compiled ??= compile().catch((error) => {
    compiled = undefined;
    throw error;
  });
  // Each model has a memory of its own, which is collected with it.
  const { exports } = await WebAssembly.instantiate(await compiled);
  return new Model(exports, bytes instanceof Uint8Array ? bytes : new Uint8Array(bytes));
}

function asPoints(numbers) {
  return Array.from({ length: numbers.length / 2 }, (_, index) => numbers.slice(2 * index, 2 * index + 2));
}

class Model {
  #core;
  #model;
  #arguments;
  #columnNames = {};
  #buffer = { start: 0, length: -1 };

  constructor(core, bytes) {
    this.#core = core;
    this.#arguments = core.haarwolf_allocate(ARGUMENT_BYTES) >>> 0;
    for (const name of COLUMNS) this.#columnNames[name] = this.#string(name);
    this.#model = this.#result(core.haarwolf_load(this.#copy(bytes), bytes.length, this.#arguments + RESULT_AT));
    this.task = this.#text(core.haarwolf_task(this.#model));
    this.canOutline = Boolean(core.haarwolf_can_outline(this.#model));
    this.classes = this.#names(core.haarwolf_class_name);
    this.landmarkNames = this.#names(core.haarwolf_landmark_name);
  }

  detect(image, settings) {
    const found = this.#run(this.#core.haarwolf_detect, image, settings);
    const [first, count] = new Uint32Array(this.#memory, found, 2);
    const detections = Array.from({ length: count }, (_, index) => this.#detection(found, index, first + index * DETECTION_BYTES));
    this.#core.haarwolf_free_detections(found);
    return detections;
  }

  outline(image, boxes) {
    const corners = Float64Array.from(boxes.flatMap((box) => box.xyxy ?? [box.x, box.y, box.x + box.width, box.y + box.height]));
    const start = this.#core.haarwolf_allocate(corners.byteLength) >>> 0;
    if (!start) throw new HaarwolfError(KINDS[1], `there is no room for ${boxes.length} boxes`);
    try {
      new Float64Array(this.#memory, start, corners.length).set(corners);
      const found = this.#run((model, pixels, ...rest) => this.#core.haarwolf_outline(model, pixels, start, corners.length >> 2, ...rest), image);
      const outlines = boxes.map((_, index) => asPoints(this.#column(found, index, "outlines")));
      this.#core.haarwolf_free_detections(found);
      return outlines;
    } finally {
      this.#core.haarwolf_release(start, corners.byteLength);
    }
  }

  classify(image) {
    const result = this.#run(this.#core.haarwolf_classify, image);
    const [classId, isKnown, start, count] = new Uint32Array(this.#memory, result, 4);
    const probabilities = [...new Float64Array(this.#memory, start, count)];
    this.#core.haarwolf_free_classification(result);
    const [label, confidence] = isKnown ? [this.classes[classId], probabilities[classId]] : ["", 0];
    return { label, confidence, classId, probabilities };
  }

  inspect(image) {
    const result = this.#run(this.#core.haarwolf_inspect, image);
    const [[score], [isGood, width, height, start]] = [new Float64Array(this.#memory, result, 1), new Uint32Array(this.#memory, result + 8, 4)];
    const data = new Float32Array(this.#memory, start, width * height).slice();
    this.#core.haarwolf_free_inspection(result);
    return { score, isGood: Boolean(isGood), heatmap: { data, width, height } };
  }

  #run(call, { data, width, height }, { minScore, minSize = 0, maxSize = 0 } = {}) {
    if (!(Number.isInteger(width) && Number.isInteger(height) && data?.BYTES_PER_ELEMENT === 1 && data.length === 4 * width * height)) {
      throw new HaarwolfError(KINDS[1], "the image must be an ImageData: a width, a height and four bytes for each pixel");
    }
    const [pixels, at] = [this.#copy(data), this.#arguments];
    new Uint32Array(this.#memory, at + IMAGE_AT).set([pixels, width, height, 0, RGBA]);
    // To C, a threshold of 0 stands for the model's own.
    new Float64Array(this.#memory, at + SETTINGS_AT).set([minScore === 0 ? Number.MIN_VALUE : (minScore ?? 0), minSize, maxSize, 0]);
    return this.#result(call(this.#model, at + IMAGE_AT, at + SETTINGS_AT, at + RESULT_AT));
  }

  // It is another object each time that it has grown.
  get #memory() {
    return this.#core.memory.buffer;
  }

  #detection(found, index, at) {
    const [x, y, width, height] = new Int32Array(this.#memory, at, 4);
    const [[score], [classId]] = [new Float64Array(this.#memory, at + 16, 1), new Uint32Array(this.#memory, at + 24, 1)];
    const [xyxy, landmarks] = [this.#column(found, index, "xyxy"), asPoints(this.#column(found, index, "landmarks"))];
    return { x, y, width, height, xyxy, score, classId, label: this.classes[classId], landmarks };
  }

  #column(found, index, name) {
    const lengthAt = this.#arguments + RESULT_AT;
    const start = this.#core.haarwolf_column(found, index, this.#columnNames[name], lengthAt) >>> 0;
    return [...new Float64Array(this.#memory, start, new Uint32Array(this.#memory, lengthAt, 1)[0])];
  }

  // It is never released.
  #string(text) {
    const bytes = new TextEncoder().encode(`${text}\0`);
    const start = this.#core.haarwolf_allocate(bytes.length) >>> 0;
    new Uint8Array(this.#memory).set(bytes, start);
    return start;
  }

  #copy(bytes) {
    if (bytes.length > this.#buffer.length) {
      const start = bytes.length < 2 ** 31 ? this.#core.haarwolf_allocate(bytes.length) >>> 0 : 0;
      if (!start) throw new HaarwolfError(KINDS[1], `there is no room for ${bytes.length} bytes`);
      if (this.#buffer.start) this.#core.haarwolf_release(this.#buffer.start, this.#buffer.length);
      this.#buffer = { start, length: bytes.length };
    }
    new Uint8Array(this.#memory).set(bytes, this.#buffer.start);
    return this.#buffer.start;
  }

  #result(status) {
    if (status) throw new HaarwolfError(KINDS[status], this.#text(this.#core.haarwolf_last_error()));
    return new Uint32Array(this.#memory, this.#arguments + RESULT_AT, 1)[0];
  }

  #text(start) {
    const bytes = new Uint8Array(this.#memory, start >>> 0);
    return new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0)));
  }

  #names(nameAt) {
    const names = [];
    for (let name; (name = nameAt(this.#model, names.length)); ) names.push(this.#text(name));
    return names;
  }
}
