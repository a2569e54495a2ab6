// Prints a classifier's or an inspector's answer as numbers: whole_image MODEL.npz PICTURE.rgb WIDTH HEIGHT
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "haarwolf.h"

static uint8_t file[1 << 22], rgb[1 << 22];

int main(int count, char **arguments) {
    assert(count == 5);
    FILE *source = fopen(arguments[1], "rb"), *picture = fopen(arguments[2], "rb");
    HaarwolfModel *model;
    assert(!haarwolf_load(file, fread(file, 1, sizeof file, source), &model) && fread(rgb, 1, sizeof rgb, picture));
    HaarwolfImage image = {rgb, atoi(arguments[3]), atoi(arguments[4]), 0, HAARWOLF_RGB};

    HaarwolfDetections *found;
    HaarwolfClassification *label;
    HaarwolfInspection *verdict;
    int classifies = !strcmp(haarwolf_task(model), "classify");
    assert(haarwolf_detect(model, &image, NULL, &found) == HAARWOLF_STATUS_NOT_A_DETECTOR && !found);
    assert(haarwolf_classify(model, NULL, NULL, &label) && haarwolf_inspect(NULL, &image, NULL, &verdict));
    assert(!haarwolf_classify(model, &image, NULL, &label) == classifies);
    assert(!haarwolf_inspect(model, &image, NULL, &verdict) != classifies);
    if (classifies) {
        printf("%u %u", label->class_id, label->is_known);
        for (size_t at = 0; at < label->count; at++) printf(" %.9g", label->probabilities[at]);
    } else {
        printf("%.9g %u %u %u", verdict->score, verdict->is_good, verdict->width, verdict->height);
        for (size_t at = 0; at < verdict->width * verdict->height; at++) printf(" %.9g", verdict->heatmap[at]);
    }
    haarwolf_free_classification(label);
    haarwolf_free_inspection(verdict);
    haarwolf_free_model(model);
}
