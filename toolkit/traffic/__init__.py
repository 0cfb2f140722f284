"""Turns an application's captured calls into a task file's rows."""
