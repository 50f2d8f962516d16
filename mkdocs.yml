# The manual as a site: ./dev docs
site_name: weakform
site_dir: build/manual
strict: true
exclude_docs: /site/
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}

theme:
  name: material
  font: false # or each page would fetch one
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]
extra_css: [manual.css]

hooks: [docs/site/offline.py]
plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: [docs/site/docstrings.py]
            allow_inspection: false
            docstring_style: null
            filters: public
            group_by_category: false
            heading_level: 3
            members_order: alphabetical
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_attribute_values: false
            show_labels: false
            show_root_toc_entry: false
            show_source: false

markdown_extensions:
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

nav:
  - Start:
      - Overview: index.md
      - Installing: install.md
      - tutorial.md
      - fenics.md
      - examples.md
  - How to:
      - meshes.md
      - output.md
      - time_loops.md
      - Solvers: solvers.md
      - constraints.md
      - Interfaces: interfaces.md
      - periodic.md
      - history.md
      - waves.md
      - eigenvalues.md
      - refinement.md
      - Optimisation: gradients.md
      - mpi.md
      - gpu.md
      - cpp.md
      - sharing.md
  - Reference:
      - api.md
      - language.md
      - elements.md
      - methods.md
      - files.md
      - checkpoints.md
      - partitions.md
      - cli.md
      - cache.md
  - Speed and design:
      - performance.md
      - costs.md
      - benchmarks.md
      - architecture.md
