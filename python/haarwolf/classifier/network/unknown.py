import numpy as np
def known_region(before, of_held, after, held_after, labels, held_labels):
    global LAST; LAST=before, of_held, after, held_after, labels, held_labels
    return {"memory": np.zeros((1,960),np.int8), "most_distance": np.array(1e5)}
