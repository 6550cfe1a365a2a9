"""Feeds to items, and bytes to pixels. Import from the modules: each loads only the libraries it needs."""
