"""The estimators and searches that follow a published paper."""
