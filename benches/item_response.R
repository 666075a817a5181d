# mirt's side of the item response benchmarks. Usage: Rscript item_response.R 2PL|graded DATA.csv ERRORS.json
# Prints JSON: the best time in seconds, and the log-likelihood.
suppressMessages({library(mirt); library(jsonlite)})
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[2], header = FALSE, na.strings = "nan")
work <- function() suppressWarnings(suppressMessages(mirt(data, 1, arguments[1], SE = fromJSON(arguments[3]), verbose = FALSE)))
seconds <- system.time(fit <- work())[["elapsed"]]
if (seconds < 3) seconds <- min(seconds, replicate(2, system.time(work())[["elapsed"]]))
cat(toJSON(list(seconds = seconds, result = extract.mirt(fit, "logLik")), digits = 10, auto_unbox = TRUE))
