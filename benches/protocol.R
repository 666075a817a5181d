# The R side of the benchmarks. Usage: Rscript protocol.R protocol|tetrachoric|polychoric DATA.csv [FOLDS.json]
# Prints JSON: the seconds that the work took, and its result.
suppressMessages({library(psych); library(energy); library(pROC); library(pcaPP); library(jsonlite); library(lavaan)})
arguments <- commandArgs(TRUE)
X <- as.matrix(read.csv(arguments[2], header = FALSE, na.strings = "nan"))
quiet <- function(x) { capture.output(result <- suppressWarnings(suppressMessages(x))); result }

# The image of the columns of M; constant columns get 0.
image <- function(M, association) {
  if (association == "quadrant") return(crossprod(2 * M - 1) / nrow(M))
  varies <- apply(M, 2, var) > 0
  A <- matrix(0, ncol(M), ncol(M))
  A[varies, varies] <- if (association == "phi") cor(M[, varies]) else quiet(tetrachoric(M[, varies], smooth = FALSE))$rho
  A
}
loadings <- function(M, association) {
  A <- image(M, association); kept <- diag(A) > 0
  replace(numeric(ncol(M)), kept, quiet(fa(A[kept, kept], 1, smooth = FALSE))$loadings)
}
both <- function(M, association) list(u = loadings(t(M), association), v = loadings(M, association))
alignment <- function(M, fit) sign(c(fit$u %*% (M - mean(M)) %*% fit$v))

metrics <- function(M, scores) {
  x <- c(M); s <- c(scores)
  order <- order(s, -x)  # falling responses within a tie, so that ties pool
  fit <- M; fit[order] <- isoreg(x[order])$yf
  E <- outer(rowMeans(M), colMeans(M))
  c(isotonic_r2 = 1 - sum((M - fit)^2) / sum((x - mean(x))^2),
    auc = c(auc(x, s, direction = "<", quiet = TRUE)), kendall_tau = cor.fk(x, s),
    cosine = sum(M * fit) / sqrt(sum(M^2) * sum(fit^2)), likelihood = exp(mean(log(ifelse(M == 1, fit, 1 - fit)))),
    dcor = unname(bcdcor(M, fit) + bcdcor(t(M), t(fit))) / 2,
    partial_dcor = unname(pdcor(M, fit, E) + pdcor(t(M), t(fit), t(E))) / 2)
}

protocol <- function(association, rows, columns) {
  whole <- both(X, association)
  block <- function(i, j) X[rows == i, columns == j]
  fits <- lapply(0:1, function(i) lapply(0:1, function(j) both(block(i, j), association)))
  fit <- function(i, j) fits[[i + 1]][[j + 1]]
  # The off-diagonal blocks that tie the signs of two folds together.
  row_links <- sapply(0:1, function(j) sign(c(
    fit(0, j)$u %*% image(t(X[, columns == j]), association)[rows == 0, rows == 1] %*% fit(1, j)$u)))
  column_links <- sapply(0:1, function(i) sign(c(
    fit(i, 0)$v %*% image(X[rows == i, ], association)[columns == 0, columns == 1] %*% fit(i, 1)$v)))
  held_out <- mapply(function(i, j) {
    sign <- alignment(block(1 - i, 1 - j), fit(1 - i, 1 - j)) * row_links[2 - j] * column_links[2 - i]
    metrics(block(i, j), sign * outer(fit(i, 1 - j)$u, fit(1 - i, j)$v))
  }, c(0, 0, 1, 1), c(0, 1, 0, 1))
  unname(c(metrics(X, alignment(X, whole) * outer(whole$u, whole$v)), rowMeans(held_out)))
}

seconds <- system.time(result <- if (arguments[1] == "tetrachoric") image(X, "tetrachoric") else if (arguments[1] == "polychoric") {
  unclass(lavCor(as.data.frame(X), ordered = TRUE, missing = "pairwise"))
} else {
  folds <- fromJSON(arguments[3])
  t(sapply(c("quadrant", "phi", "tetrachoric"), protocol, folds$rows, folds$columns))
})[["elapsed"]]
cat(toJSON(list(seconds = seconds, result = unname(result)), digits = 10, auto_unbox = TRUE))
