/** One object. Its box is in whole pixels, cut off at the image's edge. */
export interface Detection {
  x: number;
  y: number;
  width: number;
  height: number;
  /** The same box before it is rounded: left, top, right and bottom. */
  xyxy: [number, number, number, number];
  score: number;
  /** An index into the detector's `classes`. */
  classId: number;
  label: string;
  /** The x and y of each of the detector's `landmarkNames`. */
  landmarks: [number, number][];
}

export interface Settings {
  /** The threshold for every class, in place of the model's own. */
  minScore?: number;
  /** Limits on a box's shorter side, in pixels. */
  minSize?: number;
  maxSize?: number;
}

/** An `ImageData`, or anything else with four bytes for each pixel. Alpha is ignored. */
export interface Pixels {
  data: Uint8ClampedArray | Uint8Array;
  width: number;
  height: number;
}

/** A detection, or any other box. */
export type Box = { xyxy: [number, number, number, number] } | { x: number; y: number; width: number; height: number };

interface Outlining {
  /** It is true for an outliner, and for a detector that was trained on polygons. */
  readonly canOutline: boolean;
  /** For each box, the x and y of the corners of the object in it. */
  outline(image: Pixels, boxes: Box[]): [number, number][][];
}

export interface Outliner extends Outlining {
  readonly task: "outline";
}

export interface Detector extends Outlining {
  readonly task: "detect";
  readonly classes: readonly string[];
  readonly landmarkNames: readonly string[];
  /** The objects, best first. It blocks until it is done, so call it in a worker. */
  detect(image: Pixels, settings?: Settings): Detection[];
}

export interface Classification {
  /** It is empty, and the confidence is 0, if the image is unlike all the training images. */
  label: string;
  confidence: number;
  /** The likeliest class, even then. */
  classId: number;
  /** One for each of the classifier's `classes`. */
  probabilities: number[];
}

export interface Classifier {
  readonly task: "classify";
  readonly classes: readonly string[];
  classify(image: Pixels): Classification;
}

export interface Inspection {
  /** The highest of the heat map. A good part has at most 1. */
  score: number;
  isGood: boolean;
  /** Scores row after row, on a grid that covers the whole image. */
  heatmap: { data: Float32Array; width: number; height: number };
}

export interface Inspector {
  readonly task: "inspect";
  inspect(image: Pixels): Inspection;
}

/** It needs no freeing. */
export type Model = Detector | Classifier | Inspector | Outliner;

export class HaarwolfError extends Error {
  readonly kind: "invalid-argument" | "bad-model" | "not-a-detector" | "unknown-version" | "internal-error";
}

/** Loads a detector, a network classifier, an inspector or an outliner, from the address or the content of its .npz file. */
export function load<Kind extends Model = Detector>(model: string | URL | ArrayBuffer | Uint8Array): Promise<Kind>;
