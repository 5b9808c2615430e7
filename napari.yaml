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
    - id: napari-concord.read_annotations
      title: Open annotations
      python_name: napari_concord.plugin.study.layer_reader:annotation_reader
    - id: napari-concord.write_table
      title: Save as points table
      python_name: napari_concord.plugin.study.layer_writer:write_table
    - id: napari-concord.write_qupath_geojson
      title: Save as QuPath GeoJSON
      python_name: napari_concord.plugin.study.layer_writer:write_qupath_geojson
    - id: napari-concord.write_qupath_points
      title: Save as QuPath points TSV
      python_name: napari_concord.plugin.study.layer_writer:write_qupath_points
    - id: napari-concord.write_asap
      title: Save as ASAP XML
      python_name: napari_concord.plugin.study.layer_writer:write_asap
    - id: napari-concord.write_cell_counter
      title: Save as ImageJ Cell Counter XML
      python_name: napari_concord.plugin.study.layer_writer:write_cell_counter
    - id: napari-concord.write_napari
      title: Save as napari CSV with classes
      python_name: napari_concord.plugin.study.layer_writer:write_napari
    - id: napari-concord.write_cvat
      title: Save as CVAT XML
      python_name: napari_concord.plugin.study.layer_writer:write_cvat
    - id: napari-concord.write_ocelot
      title: Save as OCELOT JSON
      python_name: napari_concord.plugin.study.layer_writer:write_ocelot
    - id: napari-concord.write_multiple_points
      title: Save as Grand Challenge points in pixels
      python_name: napari_concord.plugin.study.layer_writer:write_multiple_points
    - id: napari-concord.write_multiple_points_mm
      title: Save as Grand Challenge points in mm
      python_name: napari_concord.plugin.study.layer_writer:write_multiple_points_mm
    - id: napari-concord.write_coco
      title: Save as COCO JSON
      python_name: napari_concord.plugin.study.layer_writer:write_coco
    - id: napari-concord.write_labelme
      title: Save as LabelMe JSON
      python_name: napari_concord.plugin.study.layer_writer:write_labelme
    - id: napari-concord.write_dicom
      title: Save as DICOM annotations
      python_name: napari_concord.plugin.study.layer_writer:write_dicom
    - id: napari-concord.write_imagej
      title: Save as ImageJ ROI
      python_name: napari_concord.plugin.study.layer_writer:write_imagej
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
    - command: napari-concord.read_annotations
      filename_patterns:
        ["*.geojson", "*.json", "*.xml", "*.csv", "*.tsv", "*.txt", "*.xlsx", "*.xlsm",
         "*.qpproj", "*.qpdata", "*.parquet", "*.sqlite", "*.db", "*.roi", "*.zip", "*.dcm", "*.npy",
         "*.png", "*.tif", "*.tiff"]
    - command: napari-concord.read_slide
      accepts_directories: true
      filename_patterns:
        ["*.svs", "*.ndpi", "*.tif", "*.tiff", "*.btf", "*.tf8", "*.qptiff", "*.zarr",
         "*.mrxs", "*.dcm", "*.scn", "*.bif", "*.vms", "*.vmu", "*.png"]
  # With "image*", napari's own writer stays the first choice for a plain .csv.
  writers:
    - command: napari-concord.write_table
      display_name: points table
      layer_types: ["points+", "image*"]
      filename_extensions: [.csv, .tsv]
    - command: napari-concord.write_qupath_geojson
      display_name: QuPath GeoJSON
      layer_types: ["points+", "image*"]
      filename_extensions: [.geojson]
    - command: napari-concord.write_qupath_points
      display_name: QuPath points TSV
      layer_types: ["points+", "image*"]
      filename_extensions: [.tsv]
    - command: napari-concord.write_asap
      display_name: ASAP XML
      layer_types: ["points+", "image*"]
      filename_extensions: [.xml]
    - command: napari-concord.write_cell_counter
      display_name: ImageJ Cell Counter XML
      layer_types: ["points+", "image*"]
      filename_extensions: [.xml]
    - command: napari-concord.write_napari
      display_name: napari CSV with classes
      layer_types: ["points+", "image*"]
      filename_extensions: [.csv]
    - command: napari-concord.write_cvat
      display_name: CVAT XML
      layer_types: ["points+", "image*"]
      filename_extensions: [.xml]
    - command: napari-concord.write_ocelot
      display_name: OCELOT JSON
      layer_types: ["points+", "image*"]
      filename_extensions: [.json]
    - command: napari-concord.write_multiple_points
      display_name: Grand Challenge points in pixels
      layer_types: ["points+", "image*"]
      filename_extensions: [.json]
    - command: napari-concord.write_multiple_points_mm
      display_name: Grand Challenge points in mm
      layer_types: ["points+", "image*"]
      filename_extensions: [.json]
    - command: napari-concord.write_coco
      display_name: COCO JSON
      layer_types: ["points+", "image*"]
      filename_extensions: [.json]
    - command: napari-concord.write_labelme
      display_name: LabelMe JSON
      layer_types: ["points+", "image*"]
      filename_extensions: [.json]
    - command: napari-concord.write_dicom
      display_name: DICOM annotations
      layer_types: ["points+", "image*"]
      filename_extensions: [.dcm]
    - command: napari-concord.write_imagej
      display_name: ImageJ ROI
      layer_types: ["points+", "image*"]
      filename_extensions: [.zip, .roi]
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
