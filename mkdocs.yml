site_name: qpsvm
site_description: Support vector machines as literal quadratic programs, with a proof of every answer

# The site opens from the disk, and asks nothing of the network.
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false # which would come from the network; Pygments does that job here
extra_css: [style.css]

exclude_docs: /tools/
hooks: [docs/tools/hooks.py]
watch: [README.md, qpsvm]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}} # as on GitHub

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false}
            docstring_section_style: list
            # A class's other members serve qpsvm itself, and are no promise to its users.
            filters:
              - ^(at|decision_function|diagnosis|fit|gap|html|latex|margin_width|passed)$
              - ^(certain|decision_bounds|errors)$
              - ^(predict|replace|require|solver_error|task|working)$
            heading_level: 3
            show_bases: false
            show_root_heading: true
            show_source: false
            separate_signature: true

nav:
  - Home: index.md
  - Solve:
      - solving.md
      - formulations.md
      - family.md
      - programs.md
      - data.md
      - keys.md
      - tuning.md
      - scikit-learn.md
  - Teach:
      - grading.md
      - marks.md
      - course-systems.md
      - exams.md
  - Test a solver:
      - checking.md
      - auditing.md
  - Explore:
      - playground.md
      - exploring.md
      - plots.md
  - Reference:
      - reference/support.md
      - reference/api.md
      - reference/commands.md
      - reference/verdicts.md
      - reference/assignment.md
      - reference/key-format.md
      - performance.md
      - verification.md
      - proof.md
      - architecture.md
      - reference/glossary.md
      - reference/sources.md
