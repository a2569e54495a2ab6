"""What every trainer shares: seeds, holding out, checkpoints, and the rounds of a network's training."""
