"""Shows results: as text and JSON in `plain_text`, and as HTML in `pages`."""
