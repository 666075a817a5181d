# lavaan's side of the structural benchmarks. Usage: Rscript structural.R cfa DATA.csv SETTINGS.json
# SETTINGS holds the model, the column names and cfa()'s options. Prints JSON: the best time in seconds, and chi-square.
suppressMessages({library(lavaan); library(jsonlite)})
arguments <- commandArgs(TRUE)
settings <- fromJSON(arguments[3])
data <- setNames(read.csv(arguments[2], header = FALSE, na.strings = "nan"), settings$names)
seconds <- Inf
spent <- 0
for (run in 1:10) {
  took <- system.time(fit <- suppressWarnings(do.call(cfa, c(list(settings$model, data), settings$options))))[["elapsed"]]
  seconds <- min(seconds, took)
  if ((spent <- spent + took) > 5) break
}
tests <- lavInspect(fit, "test")
cat(toJSON(list(seconds = seconds, result = tests[[length(tests)]]$stat), digits = 10, auto_unbox = TRUE))
