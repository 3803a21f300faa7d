"""Write a dataset in the formats that other programs read."""
