train: labelled.txt
val: labelled.txt
names: [leaf]
