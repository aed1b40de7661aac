"""The slip benchmark: every model on one dataset, with ablations, harder tracks and an audit."""
