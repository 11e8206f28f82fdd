# Expected values for tests/test_label_screens.py. Run in this folder: Rscript make_screens.R
suppressMessages({library(pROC); library(qvalue); library(jsonlite)})
set.seed(11)

pairs <- 60
shifted <- function(shift, digits) round(c(rnorm(pairs, shift), rnorm(pairs)) + rep(rnorm(pairs), 2), digits)
values <- data.frame(smooth = shifted(0.4, 5), tied = shifted(-0.6, 0), few = shifted(0.8, 5), few_tied = shifted(1, 0))
values$few[sample(2 * pairs, 45)] <- NA
values$few_tied[sample(2 * pairs, 70)] <- NA
case <- rep(1:0, each = pairs)
tests <- lapply(values, function(x) {
  a <- x[case == 1]
  b <- x[case == 0]
  t <- t.test(a, b, paired = TRUE)
  list(auc = as.numeric(ci.auc(roc(case, x, levels = 0:1, direction = "<"), method = "delong")),
       difference = unname(t$estimate), `paired-t` = t$p.value,
       `signed-rank` = suppressWarnings(wilcox.test(a, b, paired = TRUE)$p.value))
})

p <- signif(c(runif(100), rbeta(50, 0.3, 6)), 4)
storey <- qvalue(p)
write_json(list(values = as.list(values), tests = tests, p = p, pi0 = storey$pi0, q = storey$qvalues),
           "screens.json", digits = 12, auto_unbox = TRUE, na = "null")
