"""What each page shows. A module's `contents` feeds the template of the page's name."""

Contents = dict[str, object]
