"""Locations, their generations, and the Qdrant stores that search them. Nothing here imports Ray or torch."""
