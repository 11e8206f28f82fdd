# rms::validate on a ladder of three logistic models. Arguments: CORES FOLDER RESAMPLES
source(Sys.getenv("PEER_COMMON"))
suppressMessages(library(rms))
d <- read.csv(file.path(args[2], "ladder.csv"))
each <- as.integer(args[3]) %/% cores
formulas <- list(case ~ age + pack_years, case ~ age + pack_years + size + shape, case ~ age + pack_years + size + shape + f0)
share <- function(seed) sapply(formulas, function(formula) {
  set.seed(seed)
  validate(lrm(formula, d, x = TRUE, y = TRUE), B = each)["Dxy", "optimism"] / 2
})
# validate() draws its resamples by sample(), so the same seeds give them again.
counts <- lapply(1:cores, function(seed) { set.seed(seed); replicate(each, tabulate(sample(nrow(d), replace = TRUE), nrow(d))) })
writeBin(as.double(unlist(counts)), file.path(args[2], "resamples.bin"))
answer_timed(list(optimism = rowMeans(on_cores(1:cores, share))))
