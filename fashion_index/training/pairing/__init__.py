"""Learning from outfits: taste, the memory and its write controller, and the weights of the score."""
