"""What a study is: its file's keys and its items."""
