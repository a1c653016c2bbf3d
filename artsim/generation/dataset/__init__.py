"""Convert a collection into the first paper's four data sets."""
