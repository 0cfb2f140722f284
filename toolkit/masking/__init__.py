"""Finding secrets, and replacing them with masks in whatever is stored."""
