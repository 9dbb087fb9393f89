# EVOLVE-BLOCK-START
# Least squares, which every outlier pulls on.
robust_regression <- function(X, y) {
  design <- cbind(1, X)
  list(predictions = drop(design %*% qr.solve(design, y)))
}
# EVOLVE-BLOCK-END
