"""The sample shop: garments drawn from scratch, with a feed and outfits to train on."""
