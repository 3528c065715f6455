"""The napari panels, sample data, readers and writers. Only this package knows napari or Qt."""
