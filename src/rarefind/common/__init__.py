"""What several layers need, and knows nothing of pictures or collections."""
