"""Generate variants of an image, individually or as a data set."""
