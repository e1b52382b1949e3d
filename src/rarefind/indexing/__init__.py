"""From folders of pictures to the catalog's images and vectors."""
