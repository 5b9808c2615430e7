name: napari-concord
display_name: Concord
categories: [Annotation, Measurement]
contributions:
  commands: []
