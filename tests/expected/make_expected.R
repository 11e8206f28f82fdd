# Makes the CSV files in this folder, so that the tests need no R. From the project's root:
#   Rscript tests/expected/make_expected.R
# The tcga and pancreas files hold results computed from public data (see ../shared/data/README.md).
suppressMessages({ library(survival); library(lme4); library(MALDIquant); library(pROC) })
save <- function(table, name) write.csv(table, file.path("tests/expected", name), row.names = FALSE)
tight <- coxph.control(eps = 1e-11, toler.chol = 1e-13, iter.max = 100)
cox <- function(time, event, x, ties = "efron") {
  model <- coxph(Surv(time, event) ~ x, ties = ties, control = tight)
  unname(c(coef(model), sqrt(vcov(model))))
}

# A small cohort with tied times, tied values, missing values and very different units.
set.seed(1)
n <- 80
x <- cbind(a = rnorm(n), b = round(rnorm(n)), c = 1e6 + 1e4 * rexp(n), d = 1e-5 * rlnorm(n), e = rbinom(n, 1, 0.3))
x <- signif(x, 8)
time <- ceiling(6 * rexp(n, exp(0.8 * x[, "a"]))) - 1
event <- rbinom(n, 1, 0.7)
case <- rbinom(n, 1, plogis(x[, "a"] + 0.5 * x[, "b"]))
x[sample(n, 9), "b"] <- NA
save(data.frame(sample = paste0("s", 1:n), time, event, case, x), "cohort.csv")
save(do.call(rbind, lapply(colnames(x), function(name) {
  v <- x[, name]
  logistic <- coef(summary(glm(case ~ v, binomial, control = glm.control(1e-14, 100))))["v", 1:2]
  row <- c(cox(time, event, v), cox(time, event, v, "breslow"), logistic,
           t.test(v[case == 1], v[case == 0], var.equal = TRUE)$p.value,
           wilcox.test(v[case == 1], v[case == 0], exact = FALSE)$p.value,
           concordance(Surv(time, event) ~ v, reverse = TRUE)$concordance,
           auc(case, v, direction = "<", quiet = TRUE))
  names(row) <- c("efron_beta", "efron_se", "breslow_beta", "breslow_se", "logistic_beta", "logistic_se",
                  "t_p", "wilcoxon_p", "c_index", "auc")
  data.frame(feature = name, t(row))
})), "cohort_tests.csv")

# Survival curves of a Cox model whose coefficient is held at 0.5.
a <- x[, "a"]
held <- coxph(Surv(time, event) ~ a, init = 0.5, iter.max = 0, ties = "breslow")
curves <- summary(survfit(held, data.frame(a = c(-1, 1)), ctype = 1, stype = 2), times = c(1.5, 4.5, 9.5))
save(data.frame(time = curves$time, low = curves$surv[, 1], high = curves$surv[, 2]), "cohort_survival.csv")

# Replicates nested in days within patients, unequal in number.
set.seed(2)
design <- expand.grid(spot = 1:3, day = 1:3, patient = 1:15)
design <- design[runif(nrow(design)) < 0.7, ]
cell <- as.integer(factor(paste(design$patient, design$day)))
draw <- function(p, d, r) round(50 + rnorm(15, 0, p)[design$patient] + rnorm(45, 0, d)[cell] + rnorm(nrow(design), 0, r), 4)
values <- data.frame(f1 = draw(3, 1, 1), f2 = draw(0.5, 2, 1), f3 = draw(2, 0, 2), f4 = draw(0, 0, 1), f5 = draw(10, 0.3, 0.1))
save(cbind(design[c("patient", "day")], values), "replicates.csv")
save(do.call(rbind, lapply(names(values), function(name) {
  model <- suppressMessages(lmer(values[[name]] ~ 1 + (1 | design$patient) + (1 | cell),
                                 control = lmerControl("bobyqa", optCtrl = list(rhoend = 1e-10))))
  parts <- as.data.frame(VarCorr(model))$vcov
  data.frame(feature = name, variance_patient = parts[2], variance_day = parts[1], variance_residual = parts[3])
})), "replicates_lme4.csv")

for (cohort in c("kirc", "luad")) {
  read <- function(part) read.csv(sprintf("../shared/data/tcga-rppa/%s_%s.csv", cohort, part), check.names = FALSE)
  proteins <- read("proteins")
  people <- read("samples")
  people <- people[match(proteins$sample, people$sample), ]
  fits <- sapply(proteins[-1], function(v) tryCatch(cox(people$os_days, people$os_event, v),
                                                    error = function(e) c(NA, NA), warning = function(w) c(NA, NA)))
  save(data.frame(feature = colnames(fits), beta = signif(fits[1, ], 10), se = signif(fits[2, ], 10)), paste0("tcga_", cohort, "_cox.csv"))
}

raw <- read.table("../shared/data/pancreas-serum/spectra/s01.txt.gz")
spectrum <- createMassSpectrum(raw[[1]], raw[[2]])
at <- seq(500, 42000, by = 1000)
smoothed <- smoothIntensity(spectrum, "SavitzkyGolay", halfWindowSize = 10)
save(data.frame(
  index = at - 1,
  savitzky_golay = intensity(smoothed)[at],
  snip = estimateBaseline(spectrum, "SNIP", iterations = 100)[at, 2],
  tophat = estimateBaseline(spectrum, "TopHat", halfWindowSize = 150)[at, 2],
  tic = totalIonCurrent(spectrum)
), "pancreas_maldiquant.csv")
corrected <- removeBaseline(smoothed, "SNIP", iterations = 100)
peaks <- detectPeaks(corrected, halfWindowSize = 20, SNR = 8)
save(data.frame(index = match(mass(peaks), mass(corrected)) - 1, noise = estimateNoise(corrected)[1, 2]), "pancreas_maldiquant_peaks.csv")
