site_name: Decision model studies
docs_dir: site
site_dir: build/site
use_directory_urls: false  # so that the built site also opens from disk

plugins:
  - search
  - toolkit:
      private: {{ private|lower }}  # true leaves item texts and raw replies out of the site

# With no web font and no repo_url, the site makes no third-party request.
theme:
  name: material
  font: false
  features: [navigation.footer]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: black
      toggle: { icon: material/weather-night, name: Switch to dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: black
      toggle: { icon: material/weather-sunny, name: Switch to light mode }
