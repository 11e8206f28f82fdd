# rms::validate on a ladder of three logistic models, on every core.
# Usage: Rscript ladder_rms.R TABLE.csv RESAMPLES_OUT.csv. Prints the seconds, and each model's optimism in AUC.
suppressMessages({ library(rms); library(parallel) })
args <- commandArgs(TRUE)
d <- read.csv(args[1])
cores <- detectCores()
each <- 1000 %/% cores
formulas <- list(case ~ age + pack_years, case ~ age + pack_years + size + shape, case ~ age + pack_years + size + shape + f0)
share <- function(seed) sapply(formulas, function(formula) {
  set.seed(seed)
  validate(lrm(formula, d, x = TRUE, y = TRUE), B = each)["Dxy", "optimism"] / 2
})
seconds <- system.time(shares <- mcmapply(share, 1:cores, mc.cores = cores))[["elapsed"]]
# validate() draws its resamples by sample(), so the same seeds give them again.
counts <- lapply(1:cores, function(seed) { set.seed(seed); t(replicate(each, tabulate(sample(nrow(d), replace = TRUE), nrow(d)))) })
write.csv(do.call(rbind, counts), args[2], row.names = FALSE)
cat(seconds, rowMeans(shares))
