"""Simulated users who mark images, with rarefind and its peers. See docs/methods/ranking.md."""
