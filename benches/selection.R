# R's side of the selection benchmarks. Usage: Rscript selection.R fa|cfa DATA.csv SETTING.json
# fa: one psych::fa fit with SETTING factors. cfa: the mean time of a lavaan fit with its indices, over SETTING's models.
suppressMessages({library(psych); library(GPArotation); library(lavaan); library(jsonlite)})
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[2], header = FALSE)
setting <- fromJSON(arguments[3])
took <- function(work) system.time(work)[["elapsed"]]
seconds <- if (arguments[1] == "fa") {
  min(replicate(7, took(fa(data, setting))))
} else {
  one <- function(model) fitMeasures(cfa(model, data, estimator = "MLR", std.lv = TRUE),
                                     c("cfi.scaled", "tli.scaled", "rmsea.scaled"))
  one(setting[1])
  mean(sapply(setting, function(model) took(one(model))))
}
cat(toJSON(list(seconds = seconds, result = 0), digits = 10, auto_unbox = TRUE))
