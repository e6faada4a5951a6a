"""The network families, and the estimator that holds them."""
