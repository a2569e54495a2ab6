train: images/train
val: images/train
names: [cat, dog, ox]
