"""Queries: read the memory, search Qdrant, judge the outfits, diversify."""
