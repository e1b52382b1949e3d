"""Simulated users who mark images, with rarefind and with its peers. See docs/methods/ranking.md."""
