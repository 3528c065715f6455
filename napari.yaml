name: napari-seedcut
display_name: SeedCut
visibility: public
categories: [Segmentation, Annotation]
contributions:
  commands:
    - id: napari-seedcut.segment
      title: Segment from strokes (SeedCut)
      python_name: seedcut.widgets.segment_panel:SegmentPanel
    - id: napari-seedcut.fill_slices
      title: Fill slices (SeedCut)
      python_name: seedcut.widgets.fill_panel:FillPanel
    - id: napari-seedcut.shape_model
      title: Shape model (SeedCut)
      python_name: seedcut.widgets.shape_panel:ShapePanel
    - id: napari-seedcut.surface
      title: Segment a surface (SeedCut)
      python_name: seedcut.widgets.surface_panel:SurfacePanel
    - id: napari-seedcut.coins
      title: Open the coins
      python_name: seedcut.widgets.sample_data:coins
    - id: napari-seedcut.nuclei
      title: Open the simulated nuclei
      python_name: seedcut.widgets.sample_data:nuclei
    - id: napari-seedcut.hidden_fish
      title: Open the hidden fish
      python_name: seedcut.widgets.sample_data:hidden_fish
    - id: napari-seedcut.get_reader
      title: Open an image or labels with its geometry
      python_name: seedcut.widgets.file_plugins:get_reader
    - id: napari-seedcut.write_labels_layer
      title: Save labels with their geometry
      python_name: seedcut.widgets.file_plugins:write_labels_layer
    - id: napari-seedcut.write_image_layer
      title: Save an image with its geometry
      python_name: seedcut.widgets.file_plugins:write_image_layer
  widgets:
    - command: napari-seedcut.segment
      display_name: Segment
    - command: napari-seedcut.fill_slices
      display_name: Fill slices
    - command: napari-seedcut.shape_model
      display_name: Shape model
    - command: napari-seedcut.surface
      display_name: Surface
  menus:
    napari/layers/segment:
      - command: napari-seedcut.segment
      - command: napari-seedcut.fill_slices
      - command: napari-seedcut.shape_model
      - command: napari-seedcut.surface
  sample_data:
    - command: napari-seedcut.coins
      key: coins
      display_name: Coins (2-D, with seeds)
    - command: napari-seedcut.nuclei
      key: nuclei
      display_name: Simulated nuclei (3-D, with seeds)
    - command: napari-seedcut.hidden_fish
      key: hidden_fish
      display_name: Hidden fish (needs a shape model)
  readers:
    - command: napari-seedcut.get_reader
      accepts_directories: true
      filename_patterns:
        ["*.tif", "*.tiff", "*.zarr", "*.nii", "*.nii.gz", "*.nrrd", "*.png", "*.jpg", "*.jpeg", "*.npy"]
  writers:
    - command: napari-seedcut.write_labels_layer
      display_name: labels with geometry
      layer_types: [labels]
      filename_extensions:
        [.tif, .tiff, .ome.tif, .ome.tiff, .zarr, .ome.zarr, .nii, .nii.gz, .nrrd, .seg.nrrd, .png, .npy]
    - command: napari-seedcut.write_image_layer
      display_name: image with geometry
      layer_types: [image]
      filename_extensions:
        [.tif, .tiff, .ome.tif, .ome.tiff, .zarr, .ome.zarr, .nii, .nii.gz, .nrrd, .npy]
