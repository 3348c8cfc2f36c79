"""One file for each paper that `reproduce` knows, and what those files share."""
