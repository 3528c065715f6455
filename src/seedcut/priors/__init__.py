"""What is believed about each voxel before smoothing: appearance, nearness and shape."""
