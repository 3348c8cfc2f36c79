"""Fixed-point arithmetic that several estimators share. Each part has a twin in firmware/lib."""
