"""The mutation run of `make mutants`. docs/testing.md describes its method."""
