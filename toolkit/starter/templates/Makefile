REMOTE ?= origin

export NO_MKDOCS_2_WARNING = 1
# The commit's date in place of today's, so that two builds give the same bytes.
export SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || echo 0)

.PHONY: serve site publish

serve:
	mkdocs serve

site:
	mkdocs build --strict

# Pushes the built site to the gh-pages branch. A partial recording (exit 3) goes out labelled.
# The branch keeps no earlier commit, which might show what has since been made private.
publish:
	toolkit replay || [ $$? -eq 3 ]
	mkdocs gh-deploy --strict --force --no-history --remote-name $(REMOTE)
