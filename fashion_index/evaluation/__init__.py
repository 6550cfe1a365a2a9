"""Measures an index against held-out outfits, beside baselines."""
