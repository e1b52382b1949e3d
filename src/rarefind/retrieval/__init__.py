"""From a model to its best rows, without scoring all of them."""
