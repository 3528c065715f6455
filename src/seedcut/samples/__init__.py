"""Images with seeds to try the methods on. Nothing is downloaded."""
