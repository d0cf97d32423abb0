"""A whole fit, as stages that can each be used alone."""
