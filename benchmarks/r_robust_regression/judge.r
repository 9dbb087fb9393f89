# Reads data sets from standard input, each as its rows, its features, X by columns and y, and prints their fits.
local({
  numbers <- scan(file("stdin"), quiet = TRUE)
  sink(stderr())
  source(commandArgs(trailingOnly = TRUE)[1], encoding = "UTF-8")
  at <- 0
  take <- function(count) numbers[seq_len(count) + (at <<- at + count) - count]
  fits <- list()
  while (at < length(numbers)) {
    shape <- take(2)
    X <- matrix(take(prod(shape)), shape[1])
    y <- take(shape[1])
    fit <- as.numeric(robust_regression(X, y)$predictions)
    if (length(fit) != shape[1]) stop("predictions must hold one number for each row", call. = FALSE)
    fits[[length(fits) + 1]] <- fit
  }
  sink()
  writeLines(sprintf("%.17g", unlist(fits)))
})
