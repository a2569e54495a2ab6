train: images/train
val: images/train
names: [cat, dog]
model_labelled: true
