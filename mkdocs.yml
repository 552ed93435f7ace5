# `make docs` gathers the pages in build/pages, as they lie in the repository, so that their links hold.
site_name: ppl-models
docs_dir: build/pages
site_dir: build/site
use_directory_urls: false
theme: {font: false, features: [navigation.sections, content.code.copy]}
markdown_extensions: [pymdownx.superfences, {toc: {permalink: true, toc_depth: 3}}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - README.md
  - docs/tutorial.md
  - Recipes:
      - docs/recipes/costs.md
      - docs/recipes/lifetimes.md
      - docs/recipes/groups.md
      - docs/recipes/forecasts.md
      - docs/recipes/experiments.md
      - docs/recipes/decisions.md
      - docs/recipes/service.md
      - docs/recipes/clusters.md
      - docs/recipes/libraries.md
  - Explanations:
      - docs/report.md
      - docs/models.md
      - docs/methods.md
      - docs/results.md
  - Look up:
      - docs/reference.md
      - docs/commands.md
      - docs/format.md
      - docs/glossary.md
      - docs/equivalents.md
      - CHANGELOG.md
  - For maintainers:
      - docs/architecture.md
      - docs/benchmarks.md
