"""Garments with masks, and the training pictures that are staged from them."""
