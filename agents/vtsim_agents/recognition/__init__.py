"""Recognising soft objects: a detector, the fusion of what is seen and felt, and the loop that joins them."""
