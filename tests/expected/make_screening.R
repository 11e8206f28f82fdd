# Writes screening.csv and screening.json. Run in this folder.
suppressMessages({library(pROC); library(survey); library(mice); library(jsonlite)})
set.seed(5)
n <- 240
d <- data.frame(
  case = rep(1:0, c(90, 150)), age = sample(50:70, n, TRUE), race = "White", education = sample(6, n, TRUE),
  bmi = round(rnorm(n, 27, 3), 2), copd = rbinom(n, 1, 0.1), cancer_history = 0, family_history = rbinom(n, 1, 0.2),
  current_smoker = rbinom(n, 1, 0.4)
)
d$cigarettes_per_day <- sample(5:30, n, TRUE) + 5 * d$case
d$years_smoked <- sample(12:32, n, TRUE) + 3 * d$case
d$years_quit <- sample(5, n, TRUE) * (1 - d$current_smoker)
d$score <- round(rnorm(n, 1.2 * d$case), 6)
d$weight <- ifelse(d$case == 1, sample(2, n, TRUE), sample(20:60, n, TRUE))
write.csv(d, "screening.csv", row.names = FALSE, quote = FALSE)

d$plco <- with(d, -4.532506 + 0.0778868 * (age - 62) - 0.0812744 * (education - 4) - 0.0274194 * (bmi - 27) +
  0.3553063 * copd + 0.587185 * family_history + 0.2597431 * current_smoker -
  1.822606 * (10 / cigarettes_per_day - 0.4021541613) + 0.0317321 * (years_smoked - 27) - 0.0308572 * (years_quit - 10))
curve <- function(x) roc(d$case, x, direction = "<", quiet = TRUE)
rule <- d$cigarettes_per_day * d$years_smoked / 20 >= 30
against_rule <- function(x) {
  top <- rank(-x) <= sum(rule)
  counts <- table(top[d$case == 1], rule[d$case == 1])
  list(sensitivity = mean(top[d$case == 1]), gained = counts[2, 1], lost = counts[1, 2],
       p = mcnemar.test(counts, correct = FALSE)$p.value,
       exact = binom.test(counts[2, 1], counts[2, 1] + counts[1, 2])$p.value)
}
design <- svydesign(~1, strata = ~case, weights = ~weight, data = d)
fit <- svyglm(case ~ score + age, design, family = quasibinomial(), control = list(epsilon = 1e-12))
auc_with <- function(w, data) {
  pairs <- outer(w[data$case == 1], w[data$case == 0])
  sum(pairs * outer(data$score[data$case == 1], data$score[data$case == 0], ">")) / sum(pairs)
}
jackknife <- withReplicates(as.svrepdesign(design, "JKn"), auc_with)
ppv <- svyciprop(~case, subset(design, score > 0.5), method = "mean")
pooled <- pool.scalar(c(0.71, 0.75, 0.73, 0.78), c(4, 5, 3, 6) * 1e-4)
write_json(list(
  plco_auc = as.numeric(ci.auc(curve(d$plco))), delong_p = roc.test(curve(d$score), curve(d$plco))$p.value,
  apparent_auc = as.numeric(auc(curve(predict(glm(case ~ score + plco, binomial, d))))),
  score = against_rule(d$score), plcom2012 = against_rule(d$plco),
  weighted = list(beta = unname(coef(fit))[-1], se = unname(SE(fit))[-1], auc = as.numeric(jackknife),
                  auc_se = as.numeric(SE(jackknife)), ppv = as.numeric(ppv), ppv_se = as.numeric(SE(ppv))),
  pooled = list(value = pooled$qbar, variance = pooled$t, df = pooled$df),
  kruskal_p = kruskal.test(score ~ education, d[d$case == 1, ])$p.value
), "screening.json", digits = NA, auto_unbox = TRUE, pretty = TRUE)
