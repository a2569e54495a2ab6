"""The classifier's sets of views, which the command line lists without importing scikit-learn."""

CHOSEN_AMONG = ("texture", "coarse", "layout")
NAMES = (*CHOSEN_AMONG, "paper")
