# One regression a feature, through the bare fitting routines. Arguments: CORES FOLDER cox|logistic
source(Sys.getenv("PEER_COMMON"))
library(survival)
d <- read_shared(args[2])
if (args[3] == "cox") outcome <- Surv(d$time, d$case)
control <- coxph.control()
cox_fit <- function(j) {
  fit <- coxph.fit(d$x[, j, drop = FALSE], outcome, NULL, NULL, NULL, control, NULL, "efron", NULL, resid = FALSE)
  c(fit$coefficients[[1]], sqrt(fit$var[1]))
}
one <- if (args[3] == "cox") cox_fit else function(j) logistic_fit(d$x[, j], d$case)
answer_timed(list(beta = on_cores(seq_len(ncol(d$x)), one)[1, ]))
