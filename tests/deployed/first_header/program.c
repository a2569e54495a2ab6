// Stands for the programs that users have compiled. Never change it, or the header beside it.
// It prints every field of every object: program MODEL.npz PICTURE.rgb WIDTH HEIGHT
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "haarwolf.h"

static uint8_t bytes[1 << 23];

static size_t read_file(const char *name) {
    FILE *file = fopen(name, "rb");
    size_t length = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return length;
}

int main(int count, char **arguments) {
    assert(count == 5);
    HaarwolfModel *model;
    assert(haarwolf_load(bytes, 9, &model) == HAARWOLF_STATUS_BAD_MODEL && *haarwolf_last_error());
    assert(haarwolf_load(bytes, read_file(arguments[1]), &model) == HAARWOLF_STATUS_OK);
    read_file(arguments[2]);
    HaarwolfImage image = {bytes, atoi(arguments[3]), atoi(arguments[4]), 0, HAARWOLF_RGB};
    HaarwolfSettings settings = {-1, 30, 70, 2};
    HaarwolfDetections *found;
    assert(haarwolf_detect(model, &image, &settings, &found) == HAARWOLF_STATUS_OK);
    for (const HaarwolfDetection *each = found->items; each < found->items + found->count; each++) {
        assert(haarwolf_class_name(model, each->class_id));
        printf("%d %d %d %d %.17g %u", each->x, each->y, each->width, each->height, each->score, each->class_id);
        for (uint32_t point = 0; haarwolf_landmark_name(model, point); point++)
            printf(" %.17g %.17g", each->landmarks[2 * point], each->landmarks[2 * point + 1]);
        puts("");
    }
    haarwolf_free_detections(found);
    haarwolf_free_model(model);
}
