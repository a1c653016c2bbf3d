"""The source finding: which reference work a query image was made from."""
