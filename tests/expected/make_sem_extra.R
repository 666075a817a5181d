# More lavaan cases on Holzinger and Swineford's tests. Usage: Rscript make_sem_extra.R, in this folder.
# o1-o9 are the tests cut at their quartiles, b1-b9 at their medians; m1-m9 and p1-p9 are x and o with gaps.
suppressMessages({library(lavaan); library(jsonlite)})
data <- read.csv("../data/holzinger_swineford.csv")
for (i in 1:9) {
  x <- data[[paste0("x", i)]]
  o <- 1 + rowSums(outer(x, quantile(x, 1:3 / 4, type = 1), ">"))
  gap <- (seq_along(x) * (i + 1) + i) %% 11 == 0
  data[paste0(c("o", "b", "m", "p"), i)] <- list(o, 1 * (o > 2), ifelse(gap, NA, x), ifelse(gap, NA, o))
}
three <- function(letter, more = "") paste0(gsub("X", letter, "v =~ X1+X2+X3; t =~ X4+X5+X6; s =~ X7+X8+X9"), more)
causes <- "; v + t ~ ageyr + sex; s ~ v"
scalar <- c("loadings", "intercepts")
cases <- list(
  uls = list(three("x"), estimator = "ULS"),
  mlm_predictors = list(three("x", causes), estimator = "MLM"),
  mlr_predictors = list(three("x", causes), estimator = "MLR"),
  fiml_predictors = list(three("m", causes), missing = "ml"),
  fiml_mlr_groups = list(three("m"), missing = "ml", estimator = "MLR", group = "school", group.equal = scalar),
  mlm_groups = list(three("x"), estimator = "MLM", group = "school", group.equal = scalar),
  partial = list(three("x"), std.lv = TRUE, group = "school", group.equal = c(scalar, "residuals"), group.partial = "x3~1"),
  free_predictors = list(three("x", causes), fixed.x = FALSE, meanstructure = TRUE),
  ordered_scalar = list(three("o"), ordered = TRUE, group = "school", group.equal = c(scalar, "thresholds")),
  ordered_theta = list(three("o"), ordered = TRUE, parameterization = "theta", group = "school",
                       group.equal = c("loadings", "thresholds")),
  binary_scalar = list(three("b"), ordered = TRUE, group = "school", group.equal = c(scalar, "thresholds")),
  ulsmv = list(three("o"), ordered = TRUE, estimator = "ULSMV"),
  pairwise = list(three("p"), ordered = TRUE, missing = "pairwise"),
  effects_coding = list("v =~ NA*x1 + a*x1 + b*x2 + c*x3; t =~ x4+x5+x6; a + b + c == 3; d := a*b/sqrt(c)^3 - 1"),
  feedback = list("x1 ~ x2 + x4; x2 ~ x1 + x7; x1 ~~ x2", information = "observed"),
  one_indicator = list("v =~ x1; t =~ x4+x5+x6; x9 ~ v + t; x8 ~ t"),
  by_group = list("v =~ x1 + c(a, b)*x2 + c(NA, 0.8)*x3", group = "school")
)
wanted <- c("npar", "chisq", "df", "chisq.scaled", "baseline.chisq", "cfi", "cfi.scaled", "rmsea", "srmr", "aic")
write_json(lapply(cases, function(case) {
  fit <- do.call(sem, c(case[1], list(data), case[-1]))
  table <- parameterEstimates(fit, standardized = TRUE)
  measures <- fitMeasures(fit)
  robust <- if (is.null(case$ordered) || is.null(case$group)) c("cfi.robust", "rmsea.robust")
  list(model = case[[1]], options = case[-1], fit = as.list(measures[intersect(c(wanted, robust), names(measures))]),
       parameters = as.list(table[intersect(c("lhs", "op", "rhs", "group", "est", "se", "std.all"), names(table))]))
}), "sem_extra.json", digits = I(7), auto_unbox = TRUE)
