"""Items from files, data sets, generators and padding."""
