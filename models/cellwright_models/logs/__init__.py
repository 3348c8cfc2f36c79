"""Battery logs, the integer samples that are made from them, every definition of true SOC, and the splits."""
