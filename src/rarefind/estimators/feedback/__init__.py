"""The ranker that searches use. Only `ranker` needs scikit-learn, which is slow to import."""
