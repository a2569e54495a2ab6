train: labelled.txt
val: labelled.txt
names: [dog]
