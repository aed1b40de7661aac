"""The recognition benchmark: the detector, the fusion methods and the active explorer, on two tiers."""
