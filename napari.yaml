name: napari-seedcut
display_name: SeedCut
visibility: public
categories: [Segmentation, Annotation]
contributions: {}
