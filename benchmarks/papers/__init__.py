"""The two papers' experiments, and timings of their estimators and descriptors."""
