# Makes studies.json: whole validation studies by survival, pROC, rms and Hmisc. From the project's root:
#   Rscript tests/expected/make_studies.R
# It holds results computed from public data (see ../shared/data/README.md), and from cohort.csv.
suppressMessages({ library(survival); library(pROC); library(rms); library(jsonlite) })
data <- function(name) read.csv(file.path("../shared/data", name), check.names = FALSE)
tight <- coxph.control(eps = 1e-11, toler.chol = 1e-13, iter.max = 100)
cox <- function(formula, d) coxph(formula, d, control = tight, x = TRUE)
logit <- function(formula, d) glm(formula, binomial, d, control = glm.control(1e-14, 100))
lr_p <- function(small, large) pchisq(2 * c(logLik(large) - logLik(small)), length(coef(large)) - length(coef(small)), lower.tail = FALSE)

survival_study <- function(d, horizon) {
  d$y <- Surv(d$time, d$event)
  alone <- cox(y ~ score, d)
  curves <- survfit(y ~ I(score <= 0), d, conf.type = "log-log")
  c_index <- concordance(y ~ score, d, reverse = TRUE)
  at <- summary(survfit(y ~ 1, d, conf.type = "log-log"), times = horizon)
  complete <- d[complete.cases(d[c("number", "category")]), ]
  adjusted <- cox(y ~ score + number + category, complete)
  list(c_index = c_index$concordance, c_index_se = sqrt(c_index$var), hazard_ratio = exp(coef(alone)),
       hazard_ratio_ci = exp(confint(alone))[1, ], p = coef(summary(alone))[5],
       hazard_ratio_per_sd = exp(coef(alone) * sd(d$score)), hazard_ratio_high_low = exp(coef(cox(y ~ I(score > 0), d))),
       logrank_p = pchisq(survdiff(y ~ I(score > 0), d)$chisq, 1, lower.tail = FALSE),
       medians = summary(curves)$table[, c("median", "0.95LCL", "0.95UCL")], observed = 1 - c(at$surv, at$upper, at$lower),
       beta = coef(adjusted), se = sqrt(diag(vcov(adjusted))), aic = AIC(adjusted),
       likelihood_ratio_p = lr_p(cox(y ~ number + category, complete), adjusted),
       zph = cox.zph(adjusted)$table[, "chisq"], dfbeta = head(residuals(adjusted, "dfbeta")[, 1], 25),
       cox_snell = head(complete$event - residuals(adjusted), 25),
       interaction_p = lr_p(cox(y ~ score + arm + number + category, complete), cox(y ~ score * arm + number + category, complete)))
}

diagnostic_study <- function(d) {
  curve <- roc(d$case, d$score, direction = "<", quiet = TRUE)
  exact <- function(hit) binom.test(sum(hit), length(hit))$conf.int
  right <- (d$score > 0) == d$case
  formulas <- list(case ~ number, case ~ number + category, case ~ number + category + score)
  complete <- d[complete.cases(d[c("number", "category")]), ]
  models <- lapply(formulas, logit, complete)
  gain <- improveProb(fitted(models[[2]]), fitted(models[[3]]), complete$case)
  # validate() draws its resamples by sample(), so the same seed gives them again.
  set.seed(1)
  n <- nrow(complete)
  resamples <- apply(replicate(20, tabulate(sample(n, replace = TRUE), n)), 2, paste, collapse = "")
  corrected <- sapply(formulas, function(formula) {
    set.seed(1)
    rms::validate(lrm(formula, complete, x = TRUE, y = TRUE), B = 20)["Dxy", "optimism"] / 2
  })
  list(auc = c(auc(curve)), auc_ci = ci.auc(curve)[c(1, 3)], odds_ratio_per_sd = exp(coef(logit(case ~ scale(score), d))[2]),
       sensitivity_ci = exact(right[d$case == 1]), specificity_ci = exact(right[d$case == 0]),
       ppv_ci = exact(right[d$score > 0]), npv_ci = exact(right[d$score <= 0]),
       delong_p = roc.test(curve, roc(d$case, d$rival, direction = "<", quiet = TRUE))$p.value,
       apparent = sapply(models, function(m) auc(complete$case, fitted(m), direction = "<", quiet = TRUE)),
       likelihood_ratio_p = c(lr_p(models[[1]], models[[2]]), lr_p(models[[2]], models[[3]])),
       gain = c(gain$idi, gain$se.idi, gain$nri, gain$se.nri), resamples = resamples, optimism = corrected)
}

small <- read.csv("tests/expected/cohort.csv")
small <- transform(small, score = a, number = b, category = factor(e), arm = case, rival = d)
kirc <- merge(data("tcga-rppa/kirc_proteins.csv"), data("tcga-rppa/kirc_samples.csv"), sort = FALSE)
kirc <- with(kirc, data.frame(time = os_days, event = os_event, score = `PAI-1` - AR, number = age, arm = sex,
                              category = relevel(factor(stage), "Stage I")))
kirc <- droplevels(kirc[kirc$category != "[Discrepancy]", ])
breast <- merge(data("breast-plasma/vendor_peaks.csv"), data("breast-plasma/samples.csv"), by.x = "SPECTRUM", by.y = "sample", sort = FALSE)
breast <- with(breast[breast$diagnosis != "reference", ],
               data.frame(case = 1 * (diagnosis == "cancer"), score = M7558.99 - 0.5 * M2661.50, number = M6626.77,
                          category = series, rival = M2866.30))

adjusted_screen <- function(fit) t(sapply(c("a", "b", "d"), function(name) {
  small$x <- small[[name]]
  model <- fit(small)
  c(coef(model)["x"], sqrt(vcov(model)["x", "x"]))
}))
write_json(list(
  survival = list(small = survival_study(small, 4), kirc = survival_study(kirc, 1000)),
  diagnosis = list(small = diagnostic_study(small), breast = diagnostic_study(breast)),
  screens = list(cox = adjusted_screen(function(d) cox(Surv(time, event) ~ x + scale(c) + category, d)),
                 logistic = adjusted_screen(function(d) logit(case ~ x + scale(c) + category, d))),
  logistic_scores = head(predict(logit(case ~ a + d + c + category, small)), 10)
), "tests/expected/studies.json", digits = I(11), auto_unbox = TRUE, pretty = TRUE, na = "null")
