"""Annotating an image object by object: everything that needs no window."""
