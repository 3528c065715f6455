"""The segmentation methods that users call."""
