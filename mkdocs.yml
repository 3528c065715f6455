site_name: napari-seedcut
hooks: [docs/hooks.py]
exclude_docs: "*.py"
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            merge_init_into_class: true
            docstring_options: { warnings: false }
nav:
  - index.md
  - Tutorials:
      - tutorials/first-segmentation.md
      - tutorials/annotate-3d.md
  - How to:
      - how-to/choose-a-method.md
      - how-to/shape-models.md
      - how-to/large-volumes.md
      - how-to/surfaces.md
      - how-to/from-scikit-image.md
  - Reference:
      - reference/panels.md
      - reference/api.md
      - reference/cli.md
      - reference/files.md
      - reference/limits.md
  - Methods:
      - methods/random-walker.md
      - methods/walk-solver.md
      - methods/graph-cut.md
      - methods/cut-solver.md
  - Benchmarks:
      - benchmarks/accuracy.md
      - benchmarks/shapes.md
      - benchmarks/walk-speed.md
      - benchmarks/cut-speed.md
      - benchmarks/live-updates.md
      - benchmarks/annotation.md
      - benchmarks/large-volumes.md
      - benchmarks/surfaces.md
      - benchmarks/every-path.md
  - architecture.md
