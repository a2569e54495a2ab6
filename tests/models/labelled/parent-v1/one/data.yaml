train: labelled.txt
val: labelled.txt
names: [cat, dog]
