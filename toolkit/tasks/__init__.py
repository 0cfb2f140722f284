"""Building the items of a study's task sets, from files, data sets and generators."""
