// Prints the objects in a binary PPM picture: detect MODEL.npz PICTURE.ppm
#include <stdio.h>
#include <stdlib.h>

#include "haarwolf.h"

static void check(int holds, const char *message) {
    if (!holds) {
        fprintf(stderr, "%s\n", message);
        exit(1);
    }
}

static uint8_t *read_rest(FILE *file, size_t *length) {
    long start = ftell(file);
    fseek(file, 0, SEEK_END);
    *length = (size_t)(ftell(file) - start);
    fseek(file, start, SEEK_SET);
    uint8_t *bytes = malloc(*length);
    check(bytes && fread(bytes, 1, *length, file) == *length, "cannot read a file");
    fclose(file);
    return bytes;
}

int main(int count, char **arguments) {
    check(count == 3, "usage: detect MODEL.npz PICTURE.ppm");
    FILE *model_file = fopen(arguments[1], "rb"), *picture = fopen(arguments[2], "rb");
    check(model_file && picture, "cannot open a file");

    size_t length;
    uint8_t *bytes = read_rest(model_file, &length);
    HaarwolfModel *model;
    if (haarwolf_load(bytes, length, &model)) check(0, haarwolf_last_error());
    free(bytes);

    HaarwolfImage image = {.format = HAARWOLF_RGB};
    check(fscanf(picture, "P6 %u %u 255%*c", &image.width, &image.height) == 2, "not a binary PPM");
    image.pixels = bytes = read_rest(picture, &length);
    check(length / 3 >= (uint64_t)image.width * image.height, "the picture is cut short");

    HaarwolfDetections *found;
    if (haarwolf_detect(model, &image, NULL, &found)) check(0, haarwolf_last_error());
    for (const HaarwolfDetection *each = found->items; each < found->items + found->count; each++) {
        const char *name = haarwolf_class_name(model, each->class_id);
        printf("%d %d %d %d %.3f %s\n", each->x, each->y, each->width, each->height, each->score, name);
    }
    haarwolf_free_detections(found);
    haarwolf_free_model(model);
    free(bytes);
}
