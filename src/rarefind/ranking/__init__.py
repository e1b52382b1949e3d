"""From a query and its marks to scores, suggestions and a cut-off. docs/ranking.md has the method.

space, model, regression    the maths of one search, on arrays
calibration, suggestions    probabilities and counts; what to ask next
gallery, table, candidates  a collection's vectors, ready to be scored; `cache` and `shards` serve
retrieval, survey           a scorer's best images, and the spread of the rest
evidence, ranking           which vectors teach; everything about one search
published                   GMM-based subspace modeling, as a scorer
lesson, training, tuning    what the log adds, how that is fitted, and whether it helps
"""
