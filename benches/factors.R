# psych's side of the factor-analysis benchmarks. Usage: Rscript factors.R efa|parallel DATA.csv SETTING.json
# SETTING is the number of factors, or of draws. Prints JSON: the best time in seconds, and the result.
suppressMessages({library(psych); library(GPArotation); library(jsonlite)})
arguments <- commandArgs(TRUE)
X <- as.matrix(read.csv(arguments[2], header = FALSE, na.strings = "nan"))
setting <- fromJSON(arguments[3])
quiet <- function(x) { capture.output(result <- suppressWarnings(suppressMessages(x))); result }

work <- if (arguments[1] == "efa") {
  function() fa(X, setting, fm = "minres", rotate = "oblimin", scores = "none")$uniquenesses
} else {
  # Without sim, each draw is one resample of the columns, as ours is.
  function() fa.parallel(X, n.iter = setting, sim = FALSE, plot = FALSE)$ncomp
}
runs <- if (arguments[1] == "efa") 3 else 1
seconds <- Inf
for (run in seq_len(runs)) seconds <- min(seconds, system.time(result <- quiet(work()))[["elapsed"]])
cat(toJSON(list(seconds = seconds, result = unname(result)), digits = 10, auto_unbox = TRUE))
