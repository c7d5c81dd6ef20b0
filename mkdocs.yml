site_name: jaxvlmc
theme:
  name: material
  font: false
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_source: false
            show_bases: false
            show_root_heading: true
            merge_init_into_class: true
            separate_signature: true
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false
markdown_extensions:
  - pymdownx.superfences
nav:
  - index.md
  - Guides:
      - chains.md
      - jax.md
      - studies.md
      - fitting.md
      - files.md
      - observations.md
      - covariates.md
      - noise-aware.md
      - change-points.md
      - comparisons.md
      - theory.md
      - scenery.md
      - plots.md
      - from-r.md
  - Reference:
      - estimators.md
      - conventions.md
      - results.md
      - theory-map.md
      - scenery-paper.md
      - api.md
