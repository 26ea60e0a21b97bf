# The site's settings. build_site.py adds the pages and their order.
site_name: ssa-lib
strict: true
exclude_docs: |
  model/
  runs/
  report.ipynb
validation:
  anchors: warn
theme:
  name: material
  font: false  # it would come from the network
  features: [navigation.sections, content.code.copy]
extra_css: [assets/site.css]
extra:
  polyfills: [assets/iframe-worker.js]  # or the plugin `offline` takes it from the network
markdown_extensions: [attr_list, md_in_html, pymdownx.superfences, tables]
plugins:
  - offline
  - search:
      # Chinese has no spaces, so each character is a word.
      separator: '[\s\-,:;!=\[\]()"/，。：；、（）]+|\.(?!\d)|(?=[\u4e00-\u9fff])'
  - mkdocstrings:
      handlers:
        python:
          paths: [..]
          options:
            docstring_section_style: spacy  # two columns, which fit a phone
            filters: ["!^_", "!^(from_state|must_wait)$"]  # the kit calls these itself
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
