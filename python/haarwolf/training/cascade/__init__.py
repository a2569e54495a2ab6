"""Training an OpenCV-compatible cascade over Haar or LBP features.

- Each object gives 16 shifted, scaled and rotated windows, some of them blurred or relit. Badly placed ones
  add a fifth to the negatives.
- The pool of negatives keeps its survivors, and the scanner tops it up in eight orientations, with no
  repeats.
- Boosting is Gentle AdaBoost, with scores carried across stages. The heaviest weights are capped, against
  wrong labels.
- A stage meets the false rate if that loses under 2.5% of the held-out windows. Once mining cannot fill the
  pool, stages reject little and mainly improve the ranking.

The settings were compared with ``benches/held_out.py``. Not every number was varied.
"""

from haarwolf.training.cascade.train import DEFAULT_STAGES, MAX_STAGES, train_cascade

__all__ = ["DEFAULT_STAGES", "MAX_STAGES", "train_cascade"]
