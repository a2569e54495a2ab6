/* haarwolf's models for C and C++. Written by cbindgen, through `make c-header`. */

#ifndef HAARWOLF_H
#define HAARWOLF_H

#include <stddef.h>
#include <stdint.h>

#define HAARWOLF_GREY 1

#define HAARWOLF_RGB 2

// As OpenCV gives it.
#define HAARWOLF_BGR 3

#define HAARWOLF_RGBA 4

#define HAARWOLF_BGRA 5

typedef enum {
  HAARWOLF_STATUS_OK = 0,
  HAARWOLF_STATUS_INVALID_ARGUMENT = 1,
  // The bytes are not a whole, consistent model within the limits.
  HAARWOLF_STATUS_BAD_MODEL = 2,
  // The model is of another kind, such as an LBP classifier, which only Python runs.
  HAARWOLF_STATUS_NOT_A_DETECTOR = 3,
  // A later haarwolf saved the model.
  HAARWOLF_STATUS_UNKNOWN_VERSION = 4,
  // A fault in haarwolf itself.
  HAARWOLF_STATUS_INTERNAL_ERROR = 5,
} HaarwolfStatus;

// A loaded detector, classifier, inspector or outliner. Threads may share it.
typedef struct HaarwolfModel HaarwolfModel;

// Rows of pixels with one byte for each channel, from the top down. A fourth channel is ignored.
typedef struct {
  const uint8_t *pixels;
  uint32_t width;
  uint32_t height;
  // Bytes from one row to the next, or 0 for rows with no padding.
  uint32_t stride;
  // One of `HAARWOLF_GREY`, `HAARWOLF_RGB` and so on.
  uint32_t format;
} HaarwolfImage;

// A zero stands for the default.
typedef struct {
  // The threshold for every class, in place of the model's own. A negative one keeps everything.
  double min_score;
  // Limits on a box's shorter side, in pixels.
  double min_size;
  double max_size;
  // The default is the caller's thread alone.
  uint32_t threads;
} HaarwolfSettings;

typedef struct {
  // The box in whole pixels, cut off at the image's edge. `haarwolf_column` gives it unrounded.
  int32_t x;
  int32_t y;
  int32_t width;
  int32_t height;
  double score;
  uint32_t class_id;
  // The x and y of each of the model's landmarks in turn.
  const double *landmarks;
} HaarwolfDetection;

// What one call found, best first.
typedef struct {
  const HaarwolfDetection *items;
  size_t count;
} HaarwolfDetections;

typedef struct {
  // The likeliest class.
  uint32_t class_id;
  // 0 if the image is unlike all the training images, and otherwise 1.
  uint32_t is_known;
  // One for each class.
  const double *probabilities;
  size_t count;
} HaarwolfClassification;

typedef struct {
  // The highest of the heat map. A good part has at most 1.
  double score;
  uint32_t is_good;
  // The heat map's columns and rows, which cover the whole image.
  uint32_t width;
  uint32_t height;
  // Row after row, from the top down.
  const float *heatmap;
} HaarwolfInspection;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Loads a model from the content of its .npz file, which is not needed afterwards. `*model`
// becomes null if that fails.
//
// # Safety
// `bytes` has `length` bytes, and `model` can be written.
HaarwolfStatus haarwolf_load(const uint8_t *bytes, size_t length, HaarwolfModel **model);

// # Safety
// `model` is null, or came from `haarwolf_load` and is not used again.
void haarwolf_free_model(HaarwolfModel *model);

// "detect", "classify", "inspect" or "outline": the function that runs this model. It is null for a
// null model.
//
// # Safety
// `model` is null or loaded.
const char *haarwolf_task(const HaarwolfModel *model);

// A class's name in UTF-8, which lasts as long as the model. It is null past the last class.
//
// # Safety
// `model` is null or loaded.
const char *haarwolf_class_name(const HaarwolfModel *model, uint32_t class_id);

// The same for a landmark. Most models have none.
//
// # Safety
// `model` is null or loaded.
const char *haarwolf_landmark_name(const HaarwolfModel *model, uint32_t index);

// Finds the objects in an image. `settings` may be null. `*found` becomes null if the call fails.
//
// # Safety
// `model` is loaded, the image's pixels reach to the end of its last row, and `found` can be written.
HaarwolfStatus haarwolf_detect(const HaarwolfModel *model,
                               const HaarwolfImage *image,
                               const HaarwolfSettings *settings,
                               HaarwolfDetections **found);

// 1 if `haarwolf_outline` takes this model, and otherwise 0.
//
// # Safety
// `model` is null or loaded.
uint32_t haarwolf_can_outline(const HaarwolfModel *model);

// Outlines the object in each of `count` boxes, which are each a left, top, right and bottom, as in
// the column "xyxy". `*found` has an item for each, in the same order, with the column "outlines".
//
// `model` is an outliner, or a detector that was trained on polygons. Of `settings`, which may be
// null, only the threads count.
//
// # Safety
// As for `haarwolf_detect`, and `boxes` has four numbers for each box.
HaarwolfStatus haarwolf_outline(const HaarwolfModel *model,
                                const HaarwolfImage *image,
                                const double *boxes,
                                size_t count,
                                const HaarwolfSettings *settings,
                                HaarwolfDetections **found);

// The numbers that the item at `index` has in a named column, which last as long as `found`.
// Unless `length` is null, it is set to how many they are.
//
// - "xyxy": the box's left, top, right and bottom, cut off at the image's edge but not rounded.
// - "landmarks": the x and y of each landmark in turn.
// - "outlines": the x and y of each corner in turn, in a result of `haarwolf_outline`.
//
// The result is null, and the length 0, if there is no such item or column, or the item has
// nothing in it. Later libraries add columns, and leave the structures above as they are.
//
// # Safety
// `found` is null or came from `haarwolf_detect` or `haarwolf_outline`, `name` is null or a string,
// and `length` is null or can be written.
const double *haarwolf_column(const HaarwolfDetections *found,
                              size_t index,
                              const char *name,
                              size_t *length);

// # Safety
// `found` is null, or came from `haarwolf_detect` or `haarwolf_outline` and is not used again.
void haarwolf_free_detections(HaarwolfDetections *found);

// Labels a whole image. Of `settings`, which may be null, only the threads count. `*result` becomes
// null if the call fails.
//
// # Safety
// As for `haarwolf_detect`.
HaarwolfStatus haarwolf_classify(const HaarwolfModel *model,
                                 const HaarwolfImage *image,
                                 const HaarwolfSettings *settings,
                                 HaarwolfClassification **result);

// # Safety
// `result` is null, or came from `haarwolf_classify` and is not used again.
void haarwolf_free_classification(HaarwolfClassification *result);

// Looks for faults in the photo of a part. The arguments are as for `haarwolf_classify`.
//
// # Safety
// As for `haarwolf_detect`.
HaarwolfStatus haarwolf_inspect(const HaarwolfModel *model,
                                const HaarwolfImage *image,
                                const HaarwolfSettings *settings,
                                HaarwolfInspection **result);

// # Safety
// `result` is null, or came from `haarwolf_inspect` and is not used again.
void haarwolf_free_inspection(HaarwolfInspection *result);

// Why this thread's last failed call failed, in UTF-8. It lasts until the next one fails.
const char *haarwolf_last_error(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* HAARWOLF_H */
