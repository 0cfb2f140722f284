site_name: toolkit
docs_dir: site
site_dir: build/site
use_directory_urls: false  # so that the built site also opens from disk

plugins:
  - search
  - toolkit

markdown_extensions:
  - pymdownx.superfences

validation:
  anchors: warn

nav:
  - Start: index.md
  - Guides:
      - Repeat a study: guides/researcher.md
      - Check a study: guides/reviewer.md
      - Replace an LLM: guides/engineer.md
      - Improve a model: guides/tuning.md
      - Set a guard: guides/guard.md
      - Validate a judge: guides/judge.md
      - Start from traffic: guides/traffic.md
      - Test an application: manual/fixtures.md
  - Manual:
      - manual/task-sets.md
      - manual/questions.md
      - manual/services.md
      - manual/own-models.md
      - manual/recording.md
      - manual/deciding.md
      - manual/policies.md
      - manual/judges.md
      - manual/mistakes.md
      - manual/tuning.md
      - manual/figures.md
      - manual/importing.md
      - manual/publishing.md
      - manual/python.md
  - Reference:
      - reference/commands.md
      - reference/study-file.md
      - reference/tables.md
      - reference/failures.md
      - reference/format.md
      - reference/performance.md
      - reference/architecture.md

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
