"""Ensembles of decision trees over int16 features: packing them into a table, and reading that as the chip does."""
