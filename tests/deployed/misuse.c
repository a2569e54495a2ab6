// Every format and stride must give the same boxes, and every wrong call an error: misuse MODEL.npz PICTURE.rgb
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "haarwolf.h"

enum { SIDE = 256 };
static uint8_t file[1 << 22], rgb[3 * SIDE * SIDE];

static size_t read_into(const char *name, uint8_t *bytes, size_t most) {
    FILE *source = fopen(name, "rb");
    size_t length = fread(bytes, 1, most, source);
    fclose(source);
    return length;
}

static void check_columns(const HaarwolfModel *model, const HaarwolfDetections *found) {
    size_t length, points = 0, last = found->count - 1;
    const HaarwolfDetection *item = &found->items[last];
    const double *xyxy = haarwolf_column(found, last, "xyxy", &length);
    assert(length == 4 && fabs(xyxy[0] - item->x) <= 0.5 && fabs(xyxy[3] - item->y - item->height) <= 1);
    assert(haarwolf_column(found, last, "xyxy", NULL) == xyxy);

    while (haarwolf_landmark_name(model, points)) points++;
    assert(haarwolf_column(found, last, "landmarks", &length) == (points ? item->landmarks : NULL) && length == 2 * points);

    length = 9;
    assert(!haarwolf_column(found, 0, "unheard of", &length) && !length);
    assert(!haarwolf_column(found, found->count, "xyxy", NULL) && !haarwolf_column(found, -1, "xyxy", NULL));
    assert(!haarwolf_column(found, 0, NULL, NULL) && !haarwolf_column(NULL, 0, "xyxy", NULL));
}

static HaarwolfDetection best(const HaarwolfModel *model, uint32_t format, uint32_t padding, uint32_t threads) {
    uint32_t channels = format >= HAARWOLF_RGBA ? 4 : format == HAARWOLF_GREY ? 1 : 3, stride = channels * SIDE + padding;
    int is_swapped = format == HAARWOLF_BGR || format == HAARWOLF_BGRA;
    uint8_t *pixels = calloc(stride * SIDE - padding, 1);
    for (int at = 0; at < SIDE * SIDE; at++)
        for (uint32_t channel = 0; channel < channels && channel < 3; channel++)
            pixels[at / SIDE * stride + at % SIDE * channels + channel] = rgb[3 * at + (is_swapped ? 2 - channel : channel)];
    HaarwolfImage image = {pixels, SIDE, SIDE, stride, format};
    HaarwolfDetections *found;
    assert(!haarwolf_detect(model, &image, &(HaarwolfSettings){.threads = threads}, &found) && found->count);
    check_columns(model, found);
    HaarwolfDetection first = found->items[0];
    haarwolf_free_detections(found);
    free(pixels);
    return first;
}

int main(int count, char **arguments) {
    assert(count == 3 && read_into(arguments[2], rgb, sizeof rgb) == sizeof rgb);
    size_t length = read_into(arguments[1], file, sizeof file);
    HaarwolfModel *model;
    assert(haarwolf_load(file, length / 2, &model) == HAARWOLF_STATUS_BAD_MODEL && !model);
    assert(strstr(haarwolf_last_error(), "damaged"));
    assert(haarwolf_load(NULL, 9, &model) == HAARWOLF_STATUS_INVALID_ARGUMENT);
    assert(haarwolf_load(file, length, NULL) == HAARWOLF_STATUS_INVALID_ARGUMENT);
    assert(!haarwolf_load(file, length, &model));
    assert(haarwolf_class_name(model, 0) && !haarwolf_class_name(model, 1) && !haarwolf_landmark_name(NULL, 0));

    HaarwolfDetection plain = best(model, HAARWOLF_RGB, 0, 0);
    for (uint32_t format = HAARWOLF_RGB; format <= HAARWOLF_BGRA; format++) {
        HaarwolfDetection other = best(model, format, 5, format % 2 + 1);
        assert(other.x == plain.x && other.height == plain.height && other.score == plain.score);
    }
    assert(best(model, HAARWOLF_GREY, 0, 1).score == best(model, HAARWOLF_GREY, 7, 1).score);

    HaarwolfImage wrong[] = {{NULL, 9, 9, 0, 1}, {rgb, 0, 9, 0, 1}, {rgb, 9, 9, 8, 1}, {rgb, 9, 9, 0, 0}, {rgb, -1, -1, 0, 2}};
    HaarwolfDetections *found;
    for (size_t at = 0; at < sizeof wrong / sizeof *wrong; at++)
        assert(haarwolf_detect(model, &wrong[at], NULL, &found) == HAARWOLF_STATUS_INVALID_ARGUMENT && !found);
    HaarwolfImage image = {rgb, SIDE, SIDE, 0, HAARWOLF_RGB};
    assert(haarwolf_detect(model, &image, &(HaarwolfSettings){.min_size = -1}, &found) == HAARWOLF_STATUS_INVALID_ARGUMENT);
    assert(haarwolf_detect(NULL, &image, NULL, &found) && haarwolf_detect(model, NULL, NULL, &found));
    haarwolf_free_detections(NULL);
    haarwolf_free_model(NULL);
    haarwolf_free_model(model);
}
