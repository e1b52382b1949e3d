"""Tables, vectors, boxes and folders of pictures, read from and written for other tools."""
