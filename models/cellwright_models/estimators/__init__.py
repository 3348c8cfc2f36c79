"""The estimators of a product's gauge, a package for each."""
