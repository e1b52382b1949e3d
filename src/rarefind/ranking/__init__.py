"""From a query and its marks to a model, suggestions and counts: see docs/methods/ranking.md."""
