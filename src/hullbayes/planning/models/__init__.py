"""True class densities, each paired with the rule that a study would fit to them."""
