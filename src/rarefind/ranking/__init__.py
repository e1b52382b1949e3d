"""From a query and its marks to scores, suggestions and a cut-off. docs/ranking.md has the method.

space, model, regression    the maths of one search, on arrays
calibration, suggestions    probabilities and counts; what to ask next
lesson, training            what the log adds, and how that is learned
table, candidates, gallery  a collection's vectors, ready to be scored
retrieval, ranking          a scorer's best images; everything about one search
"""
