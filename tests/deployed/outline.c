// Prints each detection's outline on a line: outline DETECTOR.npz OUTLINER.npz PICTURE.rgb WIDTH HEIGHT
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "haarwolf.h"

static uint8_t file[1 << 22], rgb[1 << 22];

static HaarwolfModel *load(const char *name) {
    HaarwolfModel *model;
    assert(!haarwolf_load(file, fread(file, 1, sizeof file, fopen(name, "rb")), &model));
    return model;
}

int main(int count, char **arguments) {
    assert(count == 6 && fread(rgb, 1, sizeof rgb, fopen(arguments[3], "rb")));
    HaarwolfModel *detector = load(arguments[1]), *outliner = load(arguments[2]);
    HaarwolfImage image = {rgb, atoi(arguments[4]), atoi(arguments[5]), 0, HAARWOLF_RGB};
    HaarwolfDetections *found, *outlined;
    assert(!haarwolf_detect(detector, &image, NULL, &found) && found->count <= 100);
    double boxes[100][4], wild[2][4] = {{9, 9, 1, 1}, {0, 0, NAN, 1}};
    for (size_t at = 0; at < found->count; at++) memcpy(boxes[at], haarwolf_column(found, at, "xyxy", NULL), sizeof *boxes);

    assert(haarwolf_outline(outliner, &image, NULL, 1, NULL, &outlined) && !outlined);
    for (int at = 0; at < 2; at++) assert(haarwolf_outline(outliner, &image, wild[at], 1, NULL, &outlined));
    assert(!haarwolf_outline(detector, &image, NULL, 0, NULL, &outlined) == haarwolf_can_outline(detector));
    haarwolf_free_detections(outlined);
    assert(!haarwolf_outline(outliner, &image, *boxes, found->count, NULL, &outlined));
    for (size_t at = 0, length; at < outlined->count; at++, puts("")) {
        const double *numbers = haarwolf_column(outlined, at, "outlines", &length);
        while (length--) printf("%.9g ", *numbers++);
    }
    haarwolf_free_detections(outlined);
    haarwolf_free_detections(found);
    haarwolf_free_model(outliner);
    haarwolf_free_model(detector);
}
