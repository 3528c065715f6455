"""Shape priors: `model` learns shapes from masks, and `object_fit` follows one in an image."""
