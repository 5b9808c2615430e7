name: napari-concord
display_name: Concord
categories: [Annotation, Measurement]
contributions:
  commands:
    - id: napari-concord.annotate
      title: Mark cells
      python_name: napari_concord.plugin.annotate.dock:AnnotateDock
    - id: napari-concord.review
      title: Review agreement
      python_name: napari_concord.plugin.review.dock:ReviewDock
    - id: napari-concord.compare
      title: Compare Points layers
      python_name: napari_concord.plugin.compare.dock:CompareDock
    - id: napari-concord.study
      title: Set up a study
      python_name: napari_concord.plugin.study.dock:StudyDock
    - id: napari-concord.read_study
      title: Open a study or packet
      python_name: napari_concord.plugin.reader:study_reader
    - id: napari-concord.read_slide
      title: Open a slide
      python_name: napari_concord.plugin.reader:slide_reader
  widgets:
    - command: napari-concord.annotate
      display_name: Annotate
    - command: napari-concord.review
      display_name: Review
    - command: napari-concord.compare
      display_name: Compare layers
    - command: napari-concord.study
      display_name: Study
  readers:
    - command: napari-concord.read_study
      filename_patterns: ["*.concord", "*.concord-packet", "*.concord-results", "concord://sample"]
    - command: napari-concord.read_slide
      accepts_directories: true
      filename_patterns:
        ["*.svs", "*.ndpi", "*.tif", "*.tiff", "*.btf", "*.tf8", "*.zarr",
         "*.mrxs", "*.dcm", "*.scn", "*.bif", "*.vms", "*.vmu"]
  sample_data:
    - key: sample
      display_name: Simulated study with six raters
      uri: concord://sample
      reader_plugin: napari-concord
  menus:
    napari/layers/annotate:
      - command: napari-concord.annotate
    napari/layers/measure:
      - command: napari-concord.compare
